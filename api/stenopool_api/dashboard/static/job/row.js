// One segment as it is drawn: who speaks, when, and the words.

import { h, show } from "../dom.js";
import { clock, percent } from "../words.js";

const DOUBTFUL_BELOW = 0.5;

export const isDoubtful = ({ probability }) => probability < DOUBTFUL_BELOW;

/** The segment's words, each with its `offset` in the text. Without word times, the whole text is one word. */
export function wordsOf({ words, text, start, end }) {
  let length = 0;
  return (words.length ? words : [{ word: text, start, end }]).map((word) => {
    length += word.word.length;
    return { ...word, text: word.word.trimStart(), offset: length - word.word.trimStart().length };
  });
}

export class Row {
  words = []; // Each word has its `element`.
  #speaker = h("bdi.speaker");
  #time = h("button.time", { tabindex: -1 });
  #text = h("p");
  #translation = h("div.translation", { dir: "auto", hidden: true });
  #drawn = null;
  #marks = "";

  constructor(id) {
    const edit = h("button.edit.quiet", { tabindex: -1 }, "Edit");
    this.id = id;
    this.element = h(
      "div.segment",
      { id: `segment-${id}`, "data-id": id },
      this.#speaker,
      this.#time,
      this.#text,
      edit,
      this.#translation,
    );
  }

  /** `speaker` is given only where a turn begins. `writing` has the text's `lang` and `dir`. */
  draw(segment, speaker, writing, finder, { tag, translation }) {
    if ((tag ?? "") !== (this.#text.dataset.tag ?? "")) this.#text.dataset.tag = tag ?? "";
    this.#translation.hidden = !translation;
    if (translation && translation.text !== this.#translation.textContent)
      Object.assign(this.#translation, { textContent: translation.text, lang: translation.lang });
    if (segment.start !== this.#drawn?.start) {
      this.#time.ariaLabel = `Play from ${clock(segment.start)}`;
      show(this.#time, clock(segment.start));
    }
    this.element.classList.toggle("removed", !segment.text);
    this.#speaker.hidden = !speaker;
    if (speaker && `${speaker.colour} ${speaker.name}` !== this.#speaker.dataset.shown) {
      Object.assign(this.#speaker, { className: `speaker ${speaker.colour}`, textContent: speaker.name });
      this.#speaker.dataset.shown = `${speaker.colour} ${speaker.name}`;
    }
    if (segment.text !== this.#drawn?.text || segment.words !== this.#drawn.words)
      this.#drawWords(segment, writing);
    this.#drawn = segment;
    if (finder.state === this.#marks) return;
    this.#marks = finder.state;
    finder
      .marks(
        this.id,
        this.words.map(({ word }) => word),
      )
      .forEach((marks, place) => {
        for (const [name, isOn] of Object.entries(marks))
          this.words[place].element.classList.toggle(name, isOn);
      });
  }

  /** Convert a DOM position to an offset in the text, clamped to the text's ends. */
  offsetOf(node, offset) {
    const range = new Range();
    range.selectNodeContents(this.#text);
    const side = range.comparePoint(node, offset);
    if (side === 0) range.setEnd(node, offset);
    return side < 0 ? 0 : range.toString().length;
  }

  #drawWords(segment, writing) {
    [this.#marks, this.words] = ["", wordsOf(segment)];
    const text = new DocumentFragment();
    for (const word of this.words) {
      const doubt = isDoubtful(word) && {
        class: "doubtful",
        title: `The model is ${percent(word.probability)} sure.`,
      };
      word.element = h("span.word", { ...doubt }, word.text);
      text.append(word.word.slice(0, word.word.length - word.text.length), word.element);
    }
    Object.assign(this.#text, writing).replaceChildren(text);
  }
}
