// The card in which a transcript is read and corrected. It joins the text, the player, the editor and the queue.

import { toast } from "../actions.js";
import { h, show } from "../dom.js";
import { mayWrite } from "../key.js";
import { named } from "../parts.js";
import { counted } from "../words.js";
import {
  askNewName,
  askRedaction,
  askReplacement,
  askRevision,
  askSpeaker,
  described,
} from "./edit-dialogs.js";
import { EditQueue } from "./edit-queue.js";
import { Editor } from "./editor.js";
import { isDoubtful, wordsOf } from "./row.js";
import { labelOf } from "./segments.js";
import { listenForShortcuts, showShortcuts } from "./shortcuts.js";
import { Transcript } from "./transcript.js";
import { Undo } from "./undo.js";

const LEAD_IN_SECONDS = 1; // A doubtful word is played with what comes before it.

const HINT = matchMedia("(pointer: coarse)").matches
  ? "Tap a word, then Edit"
  : "Double-click a word to correct it";

export class Review {
  #status = h("span.saving", { role: "status" });
  #tools = h("div.buttons.tools");
  #refusals = h("div.stack.refusals", { role: "alert" });
  #place = { id: 1, start: -1 }; // The search for the next doubtful word starts after this place.
  #queue = null; // Set once the transcript is complete and may be edited.
  #editor = null;
  #undo = null;
  #jobId;
  #segments;
  #player;

  constructor(page, segments, player) {
    [this.#jobId, this.#segments, this.#player] = [page.id, segments, player];
    const transcript = (this.transcript = new Transcript(segments));
    transcript.onPlay = (id, word) => {
      this.#editor?.close();
      this.#goTo(id, (word ?? segments.get(id)).start, true);
    };
    transcript.onEdit = (id, word) => this.#edit(id, word);
    listenForShortcuts(transcript.element, page.signal, (command) => this.#run(command));
    page.signal.addEventListener("abort", () => this.#editor?.close());
    // Pressing a toolbar button must not clear the selection that the button acts on.
    this.#tools.onmousedown = (event) => event.preventDefault();
    this.element = h(
      "section.card.transcript",
      h("div.heading", h("div.buttons", h("h2", "Transcript"), this.#status), transcript.finder.element),
      this.#tools,
      this.#refusals,
      transcript.element,
    );
  }

  get isEditable() {
    return Boolean(this.#queue);
  }

  /** Enable editing, once the transcript is complete. Unsaved edits from an earlier visit are then saved. */
  allowEdits(onChange) {
    if (this.#queue || !mayWrite()) return;
    const queue = (this.#queue = new EditQueue(this.#jobId, this.#segments, () => {
      // Update the status at once, so that "Saved" never shows while an edit is pending.
      if (queue.pending.length) this.#drawStatus();
      onChange();
    }));
    this.#editor = new Editor(queue, this.#segments, this.transcript, (id) => this.#run("giveSegment", id));
    this.#undo = new Undo(queue);
    queue.onSaved = (entry, changed) => {
      this.#undo.record(entry);
      if (entry.edit.op === "replace" && changed !== null)
        toast(
          changed
            ? `Replaced in ${counted(changed, "segment")}.`
            : "Nothing matched, so nothing was replaced.",
        );
    };
    this.transcript.shown = (segment) => queue.shown(segment);
    this.element.classList.add("editable");
    queue.flush();
  }

  /** Return a promise that resolves when no edit is pending. */
  saved() {
    return this.#queue?.flush();
  }

  /** Scroll to a time and move the player there. With `plays`, also start playing. */
  reveal(seconds, plays, id = this.transcript.idAt(seconds) ?? 1) {
    this.transcript.choose(id);
    this.#goTo(id, seconds, plays);
  }

  rename(speaker) {
    this.#run("rename", speaker);
  }

  draw(job, isLoading) {
    this.transcript.draw(job, isLoading);
    this.#editor?.draw();
    this.#drawStatus();
    const tool = (label, command, more) =>
      h("button", { onclick: () => this.#run(command), "data-key": command, ...more }, label);
    const edits = this.#queue && [
      tool("Replace…", "replace"),
      tool("Redact selection…", "redact"),
      tool("Undo", "undo", { "aria-disabled": !this.#undo.isPossible && "true" }),
    ];
    const history = (this.#queue || this.#segments.revision > 0) && tool("History", "history");
    const keys = tool("Keys", "keys", { class: "quiet" });
    show(
      this.#tools,
      this.#segments.all.length > 0 && [tool("Next doubtful word", "nextDoubt"), edits, history, keys],
    );
    show(
      this.#refusals,
      this.#queue?.refused.map((entry) => this.#refusal(entry)),
    );
  }

  #drawStatus() {
    const { pending = [], refused = [], isHeldUp } = this.#queue ?? {};
    const unsaved = refused.length || (isHeldUp && pending.length);
    const waiting = refused.length ? "Not all is saved" : "Not saved yet, but kept in this browser";
    const calm = pending.length ? "Saving…" : this.#segments.revision > 0 ? "Saved" : HINT;
    this.#status.classList.toggle("unsaved", Boolean(unsaved));
    show(this.#status, this.#queue && this.#segments.all.length > 0 && (unsaved ? waiting : calm));
  }

  #refusal(entry) {
    const [queue, segments] = [this.#queue, this.#segments];
    const theirs = entry.isConflict && segments.get(entry.edit.segment).text;
    const discard = () => queue.discard(entry);
    const insist = () => {
      discard();
      queue.add(entry.edit, { base: segments.get(entry.edit.segment).text });
    };
    const buttons = entry.isConflict
      ? [h("button", { onclick: insist }, "Use mine"), h("button", { onclick: discard }, "Keep theirs")]
      : h("button", { onclick: discard }, "Discard");
    return h(
      "div.notice.stack",
      { "data-key": entry.name },
      h("p", h("strong", "Not saved. "), entry.error),
      h("p", "Yours: ", described(entry.edit, segments)),
      entry.isConflict && h("p", "Theirs: “", named(theirs), "”"),
      h("div.buttons", buttons),
    );
  }

  async #run(command, argument) {
    const [player, segments, queue, transcript] = [
      this.#player,
      this.#segments,
      this.#queue,
      this.transcript,
    ];
    const others = (name) => segments.speakers.map((one) => one.name).filter((other) => other !== name);
    // Commands that open a dialog resolve to an edit.
    const commands = {
      toggle: () => player.toggle(),
      back: () => player.stepBack(),
      slower: () => player.changeSpeed(-1),
      faster: () => player.changeSpeed(1),
      previous: () => this.#move(-1),
      next: () => this.#move(1),
      nextDoubt: () => this.#nextDoubt(),
      find: () => transcript.finder.field.select(),
      keys: showShortcuts,
      history: () =>
        Promise.resolve(this.saved()).then(() => askRevision(this.#jobId, segments, this.isEditable)),
      ...(queue && {
        edit: () => this.#editChosen(),
        undo: () => this.#undo.run(),
        rename: () => askNewName(argument, others(argument)),
        giveSegment: () => askSpeaker(argument, others(labelOf(queue.shown(segments.get(argument))))),
        replace: () => askReplacement(this.#selectedText()),
        redact: () => this.#askRedaction(),
      }),
    };
    try {
      const edit = await commands[command]?.();
      if (edit?.op) queue.add(edit);
    } catch (error) {
      toast(error.message);
    }
  }

  #goTo(id, seconds, plays) {
    this.#place = { id, start: seconds - 0.001 };
    this.#player.seek(seconds, plays);
  }

  #move(by) {
    const { all } = this.#segments;
    let index = (this.transcript.chosen ?? 0) - 1 + by;
    while (all[index] && !all[index].text) index += by;
    if (all[index]) this.reveal(all[index].start, false, all[index].id);
  }

  #editChosen() {
    const id = this.transcript.chosen ?? this.#segments.all.find(({ text }) => text)?.id;
    if (id)
      this.#edit(
        id,
        this.transcript.spoken.find((word) => word.id === id),
      );
  }

  /** The word is selected without its punctuation, so that typing replaces it alone. */
  #edit(id, word) {
    if (!this.#editor) return;
    const { text, words } = this.transcript.shown(this.#segments.get(id));
    if (!word || !words.length) return this.#editor.open(id, text.length, text.length);
    const { index = 0, 0: letters = "" } = /[\p{L}\p{N}](.*[\p{L}\p{N}\p{M}])?/u.exec(word.text) ?? {};
    this.#editor.open(id, word.offset + index, word.offset + index + letters.length);
  }

  async #nextDoubt() {
    // Only a saved text has word times, so pending edits are saved first.
    if (this.#queue?.pending.length && !this.#queue.isHeldUp) await this.saved();
    const { id, start } = this.#place;
    const follows = (segment) => (word) => isDoubtful(word) && (segment.id > id || word.start > start);
    const segment = this.#segments.all.slice(id - 1).find((own) => own.words.some(follows(own)));
    if (!segment) {
      this.#place = { id: 1, start: -1 };
      return toast("No doubtful word follows. The next search begins at the top.");
    }
    const word = wordsOf(segment).find(follows(segment));
    this.reveal(Math.max(word.start - LEAD_IN_SECONDS, 0), true, segment.id);
    this.#place = { id: segment.id, start: word.start };
    this.#edit(segment.id, word);
  }

  #selection() {
    return this.#editor.selection() ?? this.transcript.selection();
  }

  #selectedText() {
    const [first, last] = this.#selection() ?? [];
    if (!first || first.id !== last.id) return this.transcript.finder.field.value.trim();
    return this.transcript.shown(this.#segments.get(first.id)).text.slice(first.offset, last.offset).trim();
  }

  async #askRedaction() {
    const [first, last] = this.#selection() ?? [];
    const textOf = ({ id }) => this.transcript.shown(this.#segments.get(id)).text;
    const seen = first && [first, last].map(textOf).join();
    await this.saved();
    if (first && seen !== [first, last].map(textOf).join())
      throw new Error("The text has just changed. Select it again.");
    const words = this.#segments.all
      .slice(first ? first.id - 1 : 0, last?.id ?? 0)
      .flatMap((segment) =>
        wordsOf(segment).filter(
          ({ text, offset }) =>
            text &&
            (segment.id > first.id || offset + text.length > first.offset) &&
            (segment.id < last.id || offset < last.offset),
        ),
      );
    if (!words.length) throw new Error("First select the words to redact.");
    return askRedaction(words, this.#segments);
  }
}
