// A transcript that grows and changes. Only passages near the screen are drawn, so ten hours cost no more than one.

import { h, show } from "../dom.js";
import { isActive } from "../parts.js";
import { Finder } from "./finder.js";
import { Row } from "./row.js";
import { labelOf } from "./segments.js";

const PASSAGE = 40; // Segments.
const MOST_PASSAGES_DRAWN = 10;
const OWN_SCROLL_MS = 4000; // Playback does not scroll the text for this long after the reader has scrolled.
const RIGHT_TO_LEFT = new Set(["ar", "fa", "he", "ps", "sd", "ur", "yi"]);

export class Transcript {
  /** Called with a segment's id and one of its words, or with no word for the whole segment. */
  onPlay = () => {};
  onEdit = () => {};
  /** Maps a saved segment to the one to display, with pending edits applied. */
  shown = (segment) => segment;
  chosen = null; // The id of the segment that the keyboard acts on. It follows what is played.
  spoken = []; // The words that are being said.
  element = h("div.text", { tabindex: 0, role: "group", "aria-label": "Transcript" });
  #status = h("p.soft.status");
  #passages = [];
  #drawn = new Map(); // The rows of each drawn passage, least recently used first.
  #editing = null;
  #scrolledAt = 0;
  #isTranslated = false;
  #segments;
  #nearby = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => this.#fill(target)),
    { root: this.element, rootMargin: "600px" },
  );

  constructor(segments) {
    this.#segments = segments;
    this.finder = new Finder(segments, (id) => {
      this.#scrolledAt = Date.now();
      if (id) this.choose(id);
      this.#redraw();
    });
    this.element.append(this.#status);
    this.element.onclick = (event) => this.#click(event);
    for (const name of ["wheel", "touchmove"])
      this.element.addEventListener(name, () => (this.#scrolledAt = Date.now()), { passive: true });
  }

  draw(job, isLoading) {
    const { length } = this.#segments.all;
    this.#isTranslated = job.options.task === "translate";
    while (this.#passages.length * PASSAGE < length) {
      this.#passages.push(h("div.passage", { "data-first": 1 + this.#passages.length * PASSAGE }));
      this.#status.before(this.#passages.at(-1));
      this.#nearby.observe(this.#passages.at(-1));
    }
    const none = job.state === "succeeded" ? "No speech was found." : "Nothing was transcribed.";
    const coming = job.state === "queued" ? "The text will appear here." : isActive(job) && "Transcribing…";
    show(this.#status, coming || (isLoading && "Loading…") || (!length && none));
    this.finder.draw();
    this.#redraw();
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
    const last = this.idAt(seconds) ?? 0;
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
    if (!isPlaying || !isNew || this.#editing || Date.now() - this.#scrolledAt < OWN_SCROLL_MS) return;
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
    rows.sort((one, other) => one.id - other.id);
    return [
      { id: rows[0].id, offset: rows[0].offsetOf(range.startContainer, range.startOffset) },
      { id: rows.at(-1).id, offset: rows.at(-1).offsetOf(range.endContainer, range.endOffset) },
    ];
  }

  #click({ target, detail }) {
    const id = Number(target.closest(".segment")?.dataset.id);
    if (!id || target.closest(".editor")) return;
    const word = this.#row(id).words.find(({ element }) => element === target);
    if (target.matches("button")) this.element.focus({ preventScroll: true });
    this.choose(id, false);
    if (target.matches(".edit") || (word && detail === 2)) this.onEdit(id, word);
    else if (target.matches(".time") || (word && getSelection().isCollapsed)) this.onPlay(id, word);
  }

  #row(id) {
    const passage = this.#passages[Math.floor((id - 1) / PASSAGE)];
    const place = (id - 1) % PASSAGE;
    return passage && (this.#drawn.get(passage)?.[place] ?? this.#fill(passage)[place]);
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

  #redraw() {
    for (const [passage, rows] of this.#drawn) this.#drawRows(passage, rows);
  }

  #drawRows(passage, rows) {
    const [{ all, speakers }, first] = [this.#segments, Number(passage.dataset.first)];
    const earlier = all.slice(0, first - 1).findLast(({ text }) => text);
    let previous = earlier && labelOf(this.shown(earlier));
    all.slice(first - 1, first - 1 + PASSAGE).forEach((saved, place) => {
      if (!rows[place]) passage.append((rows[place] = new Row(saved.id)).element);
      const segment = this.shown(saved);
      const name = labelOf(segment);
      const colour = (
        speakers.find((one) => one.name === name) ?? speakers.find((one) => one.name === labelOf(saved))
      )?.colour;
      rows[place].draw(
        segment,
        name && name !== previous && { name, colour },
        this.writingOf(segment),
        this.finder,
      );
      if (segment.text) previous = name;
    });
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
