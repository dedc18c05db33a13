// The field in which one segment's text is corrected.

import { h, show } from "../dom.js";
import { oneLine, splitWords } from "../matching.js";
import { named } from "../parts.js";
import { clock, randomId } from "../words.js";
import { differences, merged } from "./merge.js";
import { wordsOf } from "./row.js";
import { labelOf } from "./segments.js";

const PAUSE_MS = 1200;
// Saving waits longer after a deletion: the words may be retyped, and a save would lose their times.
const PAUSE_AFTER_DELETING_MS = 5000;

export class Editor {
  id = null; // The id of the open segment.
  #field = h("textarea", { rows: 1, maxlength: 10_000, enterkeyhint: "done" });
  #speaker = h("button", { type: "button" });
  #text = ""; // The field's text at its last change.
  #opened = "";
  #overtyped = null; // The selection, for as long as the user only types over the word that was opened.
  #restructuring = null; // A split or a join is being saved. What is typed meanwhile waits in the field.
  #action;
  #queue;
  #segments;
  #transcript;

  constructor(queue, segments, transcript, chooseSpeaker) {
    [this.#queue, this.#segments, this.#transcript] = [queue, segments, transcript];
    const done = h("button", { type: "button", onclick: () => this.close() }, "Done");
    this.element = h("div.editor", this.#field, h("div.buttons", this.#speaker, done));
    this.#speaker.onclick = () => chooseSpeaker(this.id);
    this.#field.onbeforeinput = () => void (this.#overtyped = this.#isOvertyping ? this.#overtyped : null);
    this.#field.oninput = () => {
      this.#overtyped &&= this.#caret;
      this.#save();
    };
    this.#field.onblur = () => void queue.flush();
    this.element.onkeydown = (event) => {
      const act = !event.isComposing && this.#actionFor(event);
      if (!act) return;
      event.preventDefault();
      act();
    };
  }

  /** Open a segment, with the characters from `start` to `end` selected. */
  open(id, start, end) {
    if (this.#restructuring) return void this.#restructuring.then(() => this.open(id, start, end));
    if (id !== this.id) {
      this.close();
      this.#field.value = this.#attach(id);
      this.draw();
    }
    this.#field.focus({ preventScroll: true });
    this.#field.setSelectionRange(start, end);
    this.#overtyped = start < end ? this.#caret : null;
    this.#transcript.choose(id);
  }

  close() {
    if (this.#restructuring) return void this.#restructuring.then(() => this.close());
    if (this.id === null) return;
    this.id = null;
    this.#transcript.releaseEditor();
    this.#queue.flush();
  }

  /** Close the field and empty it, since it may hold words that have just been redacted. */
  forget() {
    this.close();
    this.#field.value = this.#text = this.#opened = "";
  }

  /** The selected characters, as places in the text that is saved. */
  selection() {
    const { value, selectionStart: start, selectionEnd: end } = this.#field;
    const place = (index) => ({ id: this.id, offset: oneLine(`${value.slice(0, index)}.`).length - 1 });
    return this.id !== null && start < end ? [place(start), place(end)] : null;
  }

  /** Show what others have saved, unless this segment has an unsaved edit. */
  draw() {
    if (this.id === null || this.#restructuring) return;
    const [field, queue] = [this.#field, this.#queue];
    const segment = queue.shown(this.#segments.get(this.id));
    const waits = [...queue.pending, ...queue.refused].some(({ edit }) => edit.segment === this.id);
    if (!waits && segment.text !== this.#text) {
      const caret = field.selectionStart;
      const isBeforeChange = segment.text.startsWith(field.value.slice(0, caret));
      const moved = isBeforeChange ? caret : Math.max(caret + segment.text.length - field.value.length, 0);
      field.value = this.#text = this.#opened = segment.text;
      field.setSelectionRange(moved, moved);
    }
    show(this.#speaker, labelOf(segment) ? ["Speaker: ", named(labelOf(segment))] : "Give it a speaker");
    this.#fitHeight();
  }

  get #caret() {
    return `${this.#field.selectionStart} ${this.#field.selectionEnd}`;
  }

  get #isOvertyping() {
    return this.#overtyped === this.#caret;
  }

  #actionFor({ key, target }) {
    const { value, selectionStart: start, selectionEnd: end } = this.#field;
    if (key === "Escape") return () => this.close();
    if (target !== this.#field) return null;
    if (key === "Backspace" && end === 0) return () => this.#restructuring || this.#joinToPrevious();
    if (key !== "Enter") return null;
    const isInside =
      start === end && value.slice(0, start).trim() && /\s\S|^[^\s!-~]/.test(value.slice(start - 1));
    return () => (isInside && !this.#isOvertyping ? this.#restructuring || this.#split(start) : this.close());
  }

  /** Split before the first word that begins at the caret or after it. */
  #split(caret) {
    const [id, segments, { value }] = [this.id, this.#segments, this.#field];
    const parts = splitWords(value);
    let [count, reached] = [0, 0];
    while (count < parts.length && reached + parts[count].search(/\S/) < caret)
      reached += parts[count++].length;
    const [head, tail] = [value.slice(0, reached), value.slice(reached).trimStart()];
    if (!tail) return this.close();
    this.#restructure(tail, 0, async () => {
      const segment = segments.get(id);
      const word = segment.words.length
        ? wordsOf(segment).findIndex((one) => one.offset >= oneLine(head).length)
        : count;
      const isSaved = word > 0 && (await this.#saved({ op: "split", segment: id, word }, segment.text));
      return isSaved ? segments.beside(id, 1, true).id : null;
    });
  }

  #joinToPrevious() {
    const previous = this.#segments.beside(this.id, -1, true);
    if (!previous) return;
    const [{ text }, own] = [this.#queue.shown(previous), this.#field.value];
    // The server joins with a space, apart from text in a script that has none.
    const head =
      splitWords(text + own).length < splitWords(text).length + splitWords(own).length ? `${text} ` : text;
    this.#restructure(head + own, head.length, async () =>
      !oneLine(own) || (await this.#saved({ op: "join", segment: previous.id })) ? previous.id : null,
    );
  }

  /** Show the field as it will be, and move it to the segment whose id `save` resolves to. */
  #restructure(value, caret, save) {
    const [field, before] = [this.#field, this.#field.value];
    field.value = value;
    field.setSelectionRange(caret, caret);
    this.#restructuring = (async () => {
      await this.#queue.flush();
      const id = await save();
      const [isFocused, { selectionStart, selectionEnd }] = [document.activeElement === field, field];
      this.#restructuring = null;
      if (id === null) field.value = before;
      else {
        this.#transcript.releaseEditor();
        this.#transcript.update();
        const saved = this.#attach(id);
        field.value = merged(oneLine(value), oneLine(field.value), saved) === saved ? saved : field.value;
        if (isFocused) field.focus({ preventScroll: true });
        field.setSelectionRange(selectionStart, selectionEnd);
        this.#transcript.choose(id);
      }
      this.#save();
      this.draw();
    })();
  }

  async #saved(edit, base) {
    const entry = this.#queue.add(edit, { base });
    await this.#queue.flush();
    return !entry.error;
  }

  /** Put the field into a segment's row, and return that segment's text. */
  #attach(id) {
    const segment = this.#queue.shown(this.#segments.get(id));
    [this.id, this.#action, this.#overtyped] = [id, randomId(), null];
    this.#field.ariaLabel = `Text at ${clock(segment.start)}`;
    this.#field.style.height = "";
    Object.assign(this.#field, this.#transcript.writingOf(segment));
    this.#transcript.holdEditor(id, this.element);
    return (this.#text = this.#opened = segment.text);
  }

  #save() {
    if (this.#restructuring) return;
    const [base, text] = [this.#text, oneLine(this.#field.value)];
    this.#fitHeight();
    if (text === base) return;
    this.#text = text;
    const isTyped = differences(this.#opened, text).some(({ words }) => words.length);
    const delayMs = isTyped ? PAUSE_MS : PAUSE_AFTER_DELETING_MS;
    this.#queue.add({ op: "set_text", segment: this.id, text }, { base, action: this.#action, delayMs });
  }

  #fitHeight() {
    const field = this.#field;
    if (field.scrollHeight > field.clientHeight) field.style.height = `${field.scrollHeight + 2}px`;
  }
}
