// Finding a phrase in one transcript, also where it runs from one segment into the next.

import { h, show } from "../dom.js";
import { folded } from "../matching.js";
import { number } from "../words.js";

export class Finder {
  field = h("input", {
    type: "search",
    placeholder: "Find",
    "aria-label": "Find in the transcript",
    dir: "auto",
    autocomplete: "off",
  });
  #count = h("span.soft", { role: "status" });
  #folded = new WeakMap();
  #starts = []; // Where each segment begins in the folded text of them all.
  #phrase = "";
  #hits = [];
  #hit = 0;
  #version = -1;
  #segments;
  #onStep;

  /** `onStep` gets the id of the segment with the current match, if there is one. */
  constructor(segments, onStep) {
    [this.#segments, this.#onStep] = [segments, onStep];
    const step = (by, label, sign) =>
      h("button", { onclick: () => this.#step(by), "aria-label": label }, sign);
    this.field.oninput = () => this.find(this.field.value);
    this.field.onkeydown = ({ key, shiftKey }) => void (key === "Enter" && this.#step(shiftKey ? -1 : 1));
    this.element = h(
      "div.find",
      this.#count,
      this.field,
      step(-1, "Previous match", "↑"),
      step(1, "Next match", "↓"),
    );
  }

  /** Find a text, and go to its first match, or to the first from a `segment` and an `offset` in it on. */
  find(text, segment, offset) {
    if (this.field.value !== text) this.field.value = text;
    [this.#phrase, this.#hit] = [folded(text).trim(), 0];
    this.#search();
    if (segment) {
      const before = folded(` ${segment.text.slice(0, offset)}`).trimEnd().length;
      this.#hit = firstAbove(this.#hits, this.#starts[this.#segments.placeOf(segment.id)] + before - 1);
    }
    this.#step(0);
  }

  /** A key that changes whenever the highlighted matches do. */
  get state() {
    return this.#phrase && `${this.#phrase} ${this.#hit} ${this.#version}`;
  }

  draw() {
    this.element.hidden = !this.#segments.all.length;
    if (this.#phrase && this.#version !== this.#segments.version) this.#search();
    const place = this.#hits.length ? `${number(this.#hit + 1)} of ${number(this.#hits.length)}` : "No match";
    show(this.#count, Boolean(this.field.value.trim()) && place);
  }

  /** For each of a segment's words, say whether it is in a match, and whether in the current one. */
  marks(id, words) {
    const [hits, length] = [this.#hits, this.#phrase.length];
    let [end, afterSpace] = [this.#starts[this.#segments.placeOf(id)] + 1, true];
    return words.map((word) => {
      const piece = afterSpace ? folded(word).trimStart() : folded(word);
      const [first, last] = [end + piece.length - piece.trimStart().length, end + piece.trimEnd().length];
      [end, afterSpace] = [end + piece.length, piece ? piece.endsWith(" ") : afterSpace];
      const overlaps = (hit) => first < last && hit < last && hit + length > first;
      return { hit: overlaps(hits[firstAbove(hits, first - length)]), current: overlaps(hits[this.#hit]) };
    });
  }

  #search() {
    [this.#version, this.#hits, this.#starts] = [this.#segments.version, [], []];
    if (!this.#phrase) return;
    let text = "";
    for (const segment of this.#segments.all) {
      if (!this.#folded.has(segment)) this.#folded.set(segment, folded(` ${segment.text}`).trimEnd());
      this.#starts.push(text.length);
      text += this.#folded.get(segment);
    }
    for (
      let at = text.indexOf(this.#phrase);
      at >= 0;
      at = text.indexOf(this.#phrase, at + this.#phrase.length)
    )
      this.#hits.push(at);
    this.#hit = Math.min(this.#hit, Math.max(this.#hits.length - 1, 0));
  }

  #step(by) {
    this.#hit = (this.#hit + by + this.#hits.length) % this.#hits.length || 0;
    const place = this.#hits.length ? firstAbove(this.#starts, this.#hits[this.#hit]) - 1 : null;
    this.#onStep(this.#segments.all[place]?.id);
    this.draw();
  }
}

/** Binary search: the index of the first of the sorted numbers that is above the value. */
function firstAbove(numbers, value) {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}
