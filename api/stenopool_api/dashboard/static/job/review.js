// The card in which a transcript is read and corrected. It joins the text, the player, the editor and the queue.

import { toast } from "../actions.js";
import { post } from "../api.js";
import { h, show } from "../dom.js";
import { mayWrite } from "../key.js";
import { matchesIn } from "../matching.js";
import { replaceAddress } from "../navigation.js";
import { link, named } from "../parts.js";
import { enrolled } from "../voices.js";
import { counted, randomId } from "../words.js";
import { askCue } from "./cues.js";
import {
  askEnrolment,
  askNewName,
  askRedaction,
  askRedactionEverywhere,
  askReplacement,
  askRevision,
  askSentence,
  askSilence,
  askSpeaker,
  described,
} from "./edit-dialogs.js";
import { EditQueue } from "./edit-queue.js";
import { Editor } from "./editor.js";
import { erasedWords } from "./erasure.js";
import { isDoubtful, wordsOf } from "./row.js";
import { labelOf } from "./segments.js";
import { listenForShortcuts, showShortcuts } from "./shortcuts.js";
import { Transcript } from "./transcript.js";
import { Undo } from "./undo.js";
import { NUDGE_SECONDS, Waveform, allowed } from "./waveform.js";

const LEAD_IN_SECONDS = 1; // A doubtful word is played with what comes before it.

const NUDGE_PAUSE_MS = 600;
const SENTENCE_SECONDS = 2;

const HINT = matchMedia("(pointer: coarse)").matches
  ? "Tap a word, then Edit"
  : "Double-click a word to correct it";

export class Review {
  #status = h("span.saving", { role: "status" });
  #tools = h("div.buttons.tools");
  #refusals = h("div.stack.refusals", { role: "alert" });
  #place = { start: -1 }; // The search for the next doubtful word starts after this place.
  #queue = null; // Set once the transcript is complete and may be edited.
  #editor = null;
  #undo = null;
  #moving = {}; // Moves of one segment that follow each other are one `action`.
  #jobId;
  #insights;
  #segments;
  #player;

  constructor(page, segments, player, insights) {
    [this.#jobId, this.#segments, this.#player, this.#insights] = [page.id, segments, player, insights];
    const transcript = (this.transcript = new Transcript(segments));
    transcript.onPlay = (id, word) => {
      this.#editor?.close();
      this.#goTo(id, (word ?? segments.get(id)).start, true);
    };
    transcript.onEdit = (id, word) => this.#edit(id, word);
    segments.onRedaction = (changes) => this.#forgetErased(changes);
    this.waveform = new Waveform(page, segments, transcript, {
      seek: (seconds) => this.reveal(seconds, false),
      silence: () => this.#run("silence"),
      insert: () => this.#run("insert"),
    });
    listenForShortcuts(transcript.element, page.signal, (command, argument) => this.#run(command, argument));
    page.signal.addEventListener("abort", () => this.#editor?.close());
    // Pressing a toolbar button must not clear the selection that the button acts on.
    this.#tools.onmousedown = (event) => event.preventDefault();
    this.element = h(
      "section.card.transcript",
      h("div.heading", h("div.buttons", h("h2", "Transcript"), this.#status), transcript.finder.element),
      this.#tools,
      this.waveform.element,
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
    queue.onSaved = (entry, changes) => {
      this.#undo.record(entry, changes);
      if (entry.edit.find && changes) toast(outcome(entry.edit, changes));
    };
    this.waveform.onMove = (id, edge, time) => this.#moveEdge(id, edge, time);
    this.transcript.shown = (segment) => queue.shown(segment);
    this.element.classList.add("editable");
    queue.flush();
  }

  /** Return a promise that resolves when no edit is pending. */
  saved() {
    return this.#queue?.flush();
  }

  /** Scroll to a time and move the player there. With `plays`, also start playing. */
  reveal(seconds, plays, id = this.transcript.idAt(seconds) ?? this.#segments.all[0]?.id) {
    this.transcript.choose(id);
    this.#goTo(id, seconds, plays);
    this.waveform.draw();
  }

  /** Play a search's hit from its first matching word, and mark that. */
  revealHit(segment, query) {
    const [[start, end] = []] = matchesIn(segment.text, query);
    const word = wordsOf(segment).findLast(({ offset }) => offset <= start);
    this.reveal((word ?? segment).start, true, segment.id);
    if (word) this.transcript.finder.find(segment.text.slice(start, end), segment, start);
  }

  rename(speaker) {
    this.#run("rename", speaker);
  }

  draw(job, isLoading) {
    this.transcript.translations = this.#insights.translations;
    this.element.classList.toggle("translated", this.transcript.translations.size > 0);
    this.transcript.draw(job, isLoading);
    if (!isLoading) this.waveform.offer(job, this.#segments.redactions);
    this.waveform.draw();
    this.#editor?.draw();
    this.#drawStatus();
    const tool = (label, command, more) =>
      h("button", { onclick: () => this.#run(command), "data-key": command, ...more }, label);
    const edits = this.#queue && [
      tool("Replace…", "replace"),
      tool("Add…", "insert", { title: "Add a missed sentence" }),
      tool("Redact selection…", "redact"),
      tool("Redact everywhere…", "redactAll"),
      this.#segments.speakers.length > 0 && tool("Enrol…", "enrol", { title: "Enrol a speaker's voice" }),
      tool("Undo", "undo", { "aria-disabled": !this.#undo.isPossible && "true" }),
    ];
    const history = (this.#queue || this.#segments.revision > 0) && tool("History", "history");
    const keys = tool("Keys", "keys", { class: "quiet" });
    show(
      this.#tools,
      this.#segments.all.length > 0 && [
        tool("Next doubtful word", "nextDoubt"),
        edits,
        history,
        tool("Subtitles", "cues"),
        keys,
      ],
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
    const chosen = transcript.chosen && transcript.shown(segments.get(transcript.chosen));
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
      cues: () => this.#showCues(),
      history: () =>
        Promise.resolve(this.saved()).then(() => askRevision(this.#jobId, segments, this.isEditable)),
      ...(queue && {
        edit: () => this.#editChosen(),
        undo: () => this.#undo.run(),
        rename: (name = chosen && labelOf(chosen)) => name && askNewName(name, others(name)),
        giveSegment: (id = chosen?.id) =>
          id && askSpeaker(id, others(labelOf(queue.shown(segments.get(id))))),
        nudge: ({ edge, by }) => chosen && this.#moveEdge(chosen.id, edge, chosen[edge] + by * NUDGE_SECONDS),
        insert: () => askSentence(this.waveform.stretch ?? this.#gapAfter(chosen), others()),
        silence: () => askSilence(this.waveform.stretch),
        redactAll: () => askRedactionEverywhere(this.#selectedText()),
        enrol: () => this.#enrol(others()),
        replace: () => askReplacement(this.#selectedText()),
        redact: () => this.#askRedaction(),
      }),
    };
    try {
      const { madeAt, ...edit } = (await commands[command]?.(argument)) || {};
      if (!edit.op) return;
      this.waveform.stretch = null;
      queue.add(edit, { madeAt });
    } catch (error) {
      toast(error.message);
    }
  }

  #moveEdge(id, edge, time) {
    const { start, end } = this.#queue.shown(this.#segments.get(id));
    if (this.#moving.id !== id || !this.#queue.pending.length) this.#moving = { id, action: randomId() };
    const edit = { op: "retime", segment: id, start, end, [edge]: allowed({ start, end }, edge, time) };
    this.#queue.add(edit, { action: this.#moving.action, delayMs: NUDGE_PAUSE_MS });
    this.waveform.draw();
  }

  #gapAfter(segment) {
    const start = segment?.end ?? 0;
    const next = this.#segments.beside(segment?.id, 1)?.start;
    return {
      start,
      end: next > start + 0.2 ? Math.min(next, start + SENTENCE_SECONDS) : start + SENTENCE_SECONDS,
    };
  }

  async #showCues() {
    await this.saved();
    const start = await askCue(this.#jobId, this.#insights.language);
    if (start !== undefined) this.reveal(start, true);
  }

  async #enrol(speakers) {
    const enrolment = await askEnrolment(this.#jobId, speakers);
    if (!enrolment) return;
    await this.saved();
    toast(enrolled(await post("speakers", enrolment)));
  }

  /** A redaction, whoever made it, leaves no copy of its words in this page or in the browser's storage. */
  #forgetErased(changes) {
    const words = changes.flatMap(({ old, fresh }) => erasedWords(old?.text ?? "", fresh.text));
    const isOpen = changes.some(
      ({ old, fresh }) => fresh.id === this.#editor?.id && old?.text !== fresh.text,
    );
    this.#queue?.erase(words);
    this.#undo?.forget();
    if (isOpen || this.#editor?.id === null) this.#editor.forget();
    this.#insights.forget();
    this.transcript.finder.find("");
    replaceAddress(link(`jobs/${this.#jobId}`));
  }

  #goTo(id, seconds, plays) {
    this.#place = { id, start: seconds - 0.001 };
    this.#player.seek(seconds, plays);
  }

  #move(by) {
    const segment = this.#segments.beside(this.transcript.chosen, by);
    if (segment) this.reveal(segment.start, false, segment.id);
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
    if (!this.#editor) return false;
    const { text, words } = this.transcript.shown(this.#segments.get(id));
    if (!word || !words.length) return this.#editor.open(id, text.length, text.length);
    const { index = 0, 0: letters = "" } = /[\p{L}\p{N}](.*[\p{L}\p{N}\p{M}])?/u.exec(word.text) ?? {};
    this.#editor.open(id, word.offset + index, word.offset + index + letters.length);
  }

  async #nextDoubt() {
    // Only a saved text has word times, so pending edits are saved first.
    if (this.#queue?.pending.length && !this.#queue.isHeldUp) await this.saved();
    const { id, start } = this.#place;
    const follows = (segment) => (word) => isDoubtful(word) && (segment.id !== id || word.start > start);
    const later = this.#segments.all.slice(this.#segments.placeOf(id));
    const segment = later.find((own) => own.words.some(follows(own)));
    if (!segment) {
      this.#place = { start: -1 };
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
      .slice(this.#segments.placeOf(first?.id), (this.#segments.placeOf(last?.id) ?? -1) + 1)
      .flatMap((segment) =>
        wordsOf(segment).filter(
          ({ text, offset }) =>
            text &&
            (segment.id !== first.id || offset + text.length > first.offset) &&
            (segment.id !== last.id || offset < last.offset),
        ),
      );
    if (!words.length) throw new Error("First select the words to redact.");
    return askRedaction(words, this.#segments);
  }
}

function outcome({ op }, changes) {
  const count = changes.filter(({ old, fresh }) => old?.text !== fresh.text).length;
  const done = op === "replace" ? "replaced" : "redacted";
  if (!count) return `Nothing matched, so nothing was ${done}.`;
  return `${done.replace("r", "R")} in ${counted(count, "segment")}.`;
}
