// A transcript that grows and changes. Only passages near the screen are drawn, so ten hours cost no more than one.

import { h, show } from "../dom.js";
import { isActive } from "../parts.js";
import { language, percent } from "../words.js";
import { Finder } from "./finder.js";
import { Row } from "./row.js";
import { labelOf } from "./segments.js";

const PASSAGE = 40; // Segments.
const MOST_PASSAGES_DRAWN = 10;
const RIGHT_TO_LEFT = new Set(["ar", "fa", "he", "ps", "sd", "ur", "yi"]);

export class Transcript {
  /** Called with a segment's id and one of its words, or with no word for the whole segment. */
  onPlay = () => {};
  onEdit = () => {};
  /** Maps a saved segment to the one to display, with pending edits applied. */
  shown = (segment) => segment;
  /** Maps the id of a sentence's first segment to its translation, with its `text` and its `lang`. */
  translations = new Map();
  chosen = null; // The id of the segment that the keyboard acts on. It follows what is played.
  spoken = []; // The words that are being said.
  element = h("div.text", { tabindex: 0, role: "group", "aria-label": "Transcript" });
  #status = h("p.soft.status");
  #passages = [];
  #drawn = new Map(); // The rows of each drawn passage, least recently used first.
  #editing = null;
  #followed = null; // The word that was spoken last. Playback scrolls only while the reader has that in view.
  #pressed = null; // What lay under the pointer at a double click's first press, before the page could move.
  #isTranslated = false;
  #segments;
  #nearby = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => this.#fill(target)),
    { root: this.element, rootMargin: "600px" },
  );

  constructor(segments) {
    this.#segments = segments;
    this.finder = new Finder(segments, (id) => {
      if (id) this.choose(id);
      this.update();
      if (id) this.#showMatch();
    });
    this.element.append(this.#status);
    this.element.onclick = (event) => this.#click(event);
    this.element.onmousedown = (event) => this.#press(event);
  }

  draw(job, isLoading) {
    const { length } = this.#segments.all;
    this.#isTranslated = job.options.task === "translate";
    const none = job.state === "succeeded" ? "No speech was found." : "Nothing was transcribed.";
    const coming = job.state === "queued" ? "The text will appear here." : isActive(job) && activity(job);
    show(this.#status, coming || (isLoading && "Loading…") || (!length && none));
    this.finder.draw();
    this.update();
  }

  /** Bring the drawn rows up to date. An edit may have moved a row into another passage. */
  update() {
    const focused = document.activeElement;
    while (this.#passages.length * PASSAGE < this.#segments.all.length) {
      this.#passages.push(h("div.passage", { "data-first": this.#passages.length * PASSAGE }));
      this.#status.before(this.#passages.at(-1));
      this.#nearby.observe(this.#passages.at(-1));
    }
    const known = new Map([...this.#drawn.values()].flat().map((row) => [row.id, row]));
    for (const [passage, rows] of this.#drawn) this.#drawRows(passage, rows, known);
    if (this.#editing && !this.#editing.row.element.isConnected)
      this.holdEditor(this.#editing.row.id, this.#editing.editor);
    if (focused !== document.activeElement && this.element.contains(focused))
      focused.focus({ preventScroll: true });
  }

  /** Return `lang` and `dir`. The language decides, since a Hebrew sentence may begin with a Latin name. */
  writingOf({ language }) {
    const lang = this.#isTranslated ? "en" : language;
    return { lang, dir: RIGHT_TO_LEFT.has(lang) ? "rtl" : "auto" };
  }

  /** Make this the segment that the keyboard acts on, and bring it into view. */
  choose(id, scrolls = true) {
    const row = this.#row(id);
    if (!row) return;
    this.chosen = id;
    this.element.querySelector(".chosen")?.classList.remove("chosen");
    row.element.classList.add("chosen");
    this.element.setAttribute("aria-activedescendant", row.element.id);
    if (scrolls) this.#scrollTo(row.element);
  }

  /** Return the id of the last segment that has begun by this time. */
  idAt(seconds) {
    return this.#segments.all.findLast(({ start, text }) => text && start <= seconds + 0.01)?.id;
  }

  /** Light up what is being said. Channels may overlap, so that can be several words. */
  mark(seconds, isPlaying) {
    const last = (this.#segments.placeOf(this.idAt(seconds)) ?? -1) + 1;
    const near = this.#segments.all.slice(Math.max(last - 16, 0), last).filter(({ end }) => seconds < end);
    const spoken = near.flatMap(({ id }) => {
      const word = this.#row(id)?.words.findLast(({ start, text }) => text && start <= seconds + 0.01);
      return word ? { id, ...word } : [];
    });
    for (const { element } of this.spoken) element.classList.remove("spoken");
    for (const { element } of spoken) element.classList.add("spoken");
    const leading = spoken.find(({ id }) => id === this.chosen) ?? spoken[0];
    const isNew = leading && !this.spoken.some(({ element }) => element === leading.element);
    this.spoken = spoken;
    const follows =
      !this.#followed || this.#isInView(this.#followed) || (leading && this.#isInView(leading.element));
    if (leading && (follows || !isPlaying)) this.#followed = leading.element;
    if (!isPlaying || !isNew || this.#editing || !follows) return;
    this.choose(leading.id, false);
    if (getSelection().isCollapsed) this.#scrollTo(leading.element);
  }

  holdEditor(id, editor) {
    this.#editing = { row: this.#row(id), editor };
    this.#editing.row.element.append(editor);
    this.#editing.row.element.classList.add("editing");
  }

  releaseEditor() {
    const { row, editor } = this.#editing;
    if (editor.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    editor.remove();
    row.element.classList.remove("editing");
    this.#editing = null;
  }

  /** The two ends of the selected text, each as a segment's `id` and an `offset` in its text. */
  selection() {
    const range = getSelection().isCollapsed ? null : getSelection().getRangeAt(0);
    const rows = [...this.#drawn.values()].flat().filter((row) => range?.intersectsNode(row.element));
    if (!rows.length) return null;
    rows.sort((one, other) => this.#segments.placeOf(one.id) - this.#segments.placeOf(other.id));
    return [
      { id: rows[0].id, offset: rows[0].offsetOf(range.startContainer, range.startOffset) },
      { id: rows.at(-1).id, offset: rows.at(-1).offsetOf(range.endContainer, range.endOffset) },
    ];
  }

  #press(event) {
    if (event.detail === 1) this.#pressed = event.target;
    if (event.detail !== 2 || !this.#pressed?.matches(".word")) return;
    const id = Number(this.#pressed.closest(".segment")?.dataset.id ?? this.chosen);
    const word = this.#row(id).words.find(({ element }) => element === this.#pressed);
    if (this.onEdit(id, word) !== false) event.preventDefault();
  }

  #click({ target, detail }) {
    if (detail > 1) return;
    const id = Number(target.closest(".segment")?.dataset.id);
    if (!id || target.closest(".editor")) return;
    const word = this.#row(id).words.find(({ element }) => element === target);
    if (target.matches("button")) this.element.focus({ preventScroll: true });
    this.choose(id, false);
    if (target.matches(".edit")) this.onEdit(id);
    else if (target.matches(".time") || (word && getSelection().isCollapsed)) this.onPlay(id, word);
  }

  #row(id) {
    const place = this.#segments.placeOf(id);
    const passage = this.#passages[Math.floor(place / PASSAGE)];
    const find = () => this.#drawn.get(passage)?.find((row) => row.id === id);
    if (passage && !find()) this.#drawn.has(passage) ? this.update() : this.#fill(passage);
    return find();
  }

  #fill(passage) {
    const rows = this.#drawn.get(passage) ?? [];
    this.#drawn.delete(passage);
    this.#drawn.set(passage, rows);
    passage.style.height = "";
    this.#drawRows(passage, rows);
    if (this.#drawn.size > MOST_PASSAGES_DRAWN) this.#emptyOnePassage(passage);
    return rows;
  }

  #emptyOnePassage(kept) {
    const box = this.element.getBoundingClientRect();
    for (const passage of this.#drawn.keys()) {
      const { top, bottom, height } = passage.getBoundingClientRect();
      const isInUse =
        passage.querySelector(".chosen, .editing") || getSelection().containsNode(passage, true);
      if (passage === kept || isInUse || (bottom > box.top - 700 && top < box.bottom + 700)) continue;
      passage.style.height = `${height}px`;
      passage.replaceChildren();
      return this.#drawn.delete(passage);
    }
  }

  #drawRows(passage, rows, known = new Map(rows.map((row) => [row.id, row]))) {
    const [{ all, speakers }, first] = [this.#segments, Number(passage.dataset.first)];
    const own = all.slice(first, first + PASSAGE);
    rows.splice(0, Infinity, ...own.map(({ id }) => known.get(id) ?? new Row(id)));
    const wanted = new Set(rows.map((row) => row.element));
    for (const stale of [...passage.children].filter((element) => !wanted.has(element))) stale.remove();
    const earlier = own.length && this.#segments.beside(own[0].id, -1);
    let previous = earlier && this.shown(earlier);
    own.forEach((saved, place) => {
      const [row, segment] = [rows[place], this.shown(saved)];
      if (passage.children[place] !== row.element)
        passage.insertBefore(row.element, passage.children[place] ?? null);
      const name = labelOf(segment);
      const colour = (
        speakers.find((one) => one.name === name) ?? speakers.find((one) => one.name === labelOf(saved))
      )?.colour;
      const speaker = name && name !== (previous && labelOf(previous)) && { name, colour };
      const tag = this.#segments.hasSeveralLanguages ? language(segment.language) : null;
      const translation = this.translations.get(segment.id);
      row.draw(segment, speaker, this.writingOf(segment), this.finder, { tag, translation });
      if (segment.text) previous = segment;
    });
  }

  #isInView(element) {
    const [box, own] = [this.element, element].map((one) => one.getBoundingClientRect());
    return element.isConnected && own.bottom > box.top && own.top < box.bottom;
  }

  /** A segment may be taller than the box, and the box may reach below the window. */
  #showMatch() {
    const match = this.element.querySelector(".word.current");
    if (!match) return;
    this.#scrollTo(match);
    match.scrollIntoView({ block: "nearest" });
  }

  /** Scroll only the transcript's box. `scrollIntoView` would scroll the page too. */
  #scrollTo(element) {
    const [box, own] = [this.element, element].map((one) => one.getBoundingClientRect());
    if (own.top >= box.top && own.bottom <= box.bottom) return;
    this.element.scrollTop += own.top - box.top - box.height / 3;
    // Draw the passage above now, or it would push the element out of view when it is drawn later.
    const place = this.#passages.indexOf(element.closest(".passage"));
    if (place < 1 || this.#drawn.has(this.#passages[place - 1])) return;
    this.#fill(this.#passages[place - 1]);
    this.#scrollTo(element);
  }
}

/** Some jobs publish nothing until they have heard everything, so they say what they are doing. */
function activity({ options, progress, stage }) {
  if (stage === "exporting") return "Finishing…";
  const hasSpeakers =
    options.speakers || options.speaker_library || Object.keys(options.known_speakers).length;
  const redacts = options.redact.length || options.redact_terms.length;
  const last = hasSpeakers
    ? "the speakers are told apart"
    : redacts
      ? "it is redacted"
      : options.script && "the script is aligned";
  return last
    ? `Transcribing, ${percent(progress)}. The text appears at the end, once ${last}.`
    : "Transcribing…";
}
