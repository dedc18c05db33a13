// The field in which one segment's text is corrected.

import { h, show } from "../dom.js";
import { oneLine } from "../matching.js";
import { named } from "../parts.js";
import { clock, randomId } from "../words.js";
import { difference } from "./merge.js";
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
  #action;
  #queue;
  #segments;
  #transcript;

  constructor(queue, segments, transcript, chooseSpeaker) {
    [this.#queue, this.#segments, this.#transcript] = [queue, segments, transcript];
    const done = h("button", { type: "button", onclick: () => this.close() }, "Done");
    this.element = h("div.editor", this.#field, h("div.buttons", this.#speaker, done));
    this.#speaker.onclick = () => chooseSpeaker(this.id);
    this.#field.oninput = () => this.#save();
    this.#field.onblur = () => void queue.flush();
    this.element.onkeydown = (event) => {
      const isDone = event.key === "Escape" || (event.key === "Enter" && event.target === this.#field);
      if (!isDone || event.isComposing) return;
      event.preventDefault();
      this.close();
    };
  }

  /** Open a segment, with the characters from `start` to `end` selected. */
  open(id, start, end) {
    if (id !== this.id) {
      this.close();
      const segment = this.#queue.shown(this.#segments.get(id));
      [this.id, this.#action] = [id, randomId()];
      this.#field.value = this.#text = this.#opened = segment.text;
      this.#field.ariaLabel = `Text at ${clock(segment.start)}`;
      this.#field.style.height = "";
      Object.assign(this.#field, this.#transcript.writingOf(segment));
      this.#transcript.holdEditor(id, this.element);
      this.draw();
    }
    this.#field.focus({ preventScroll: true });
    this.#field.setSelectionRange(start, end);
    this.#transcript.choose(id);
  }

  close() {
    if (this.id === null) return;
    this.id = null;
    this.#transcript.releaseEditor();
    this.#queue.flush();
  }

  /** The selected characters, as places in the text that is saved. */
  selection() {
    const { value, selectionStart: start, selectionEnd: end } = this.#field;
    const place = (index) => ({ id: this.id, offset: oneLine(`${value.slice(0, index)}.`).length - 1 });
    return this.id !== null && start < end ? [place(start), place(end)] : null;
  }

  /** Show what others have saved, unless this segment has an unsaved edit. */
  draw() {
    if (this.id === null) return;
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

  #save() {
    const [base, text] = [this.#text, oneLine(this.#field.value)];
    this.#fitHeight();
    if (text === base) return;
    this.#text = text;
    const delayMs = difference(this.#opened, text).words.length ? PAUSE_MS : PAUSE_AFTER_DELETING_MS;
    this.#queue.add({ op: "set_text", segment: this.id, text }, { base, action: this.#action, delayMs });
  }

  #fitHeight() {
    const field = this.#field;
    if (field.scrollHeight > field.clientHeight) field.style.height = `${field.scrollHeight + 2}px`;
  }
}
