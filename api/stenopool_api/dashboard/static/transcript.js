// A transcript that grows. Only the passages near the screen are drawn, so ten hours cost no more than one.

import { h, show } from "./dom.js";
import { isActive } from "./parts.js";
import { clock, number, percent } from "./words.js";

const PASSAGE = 40; // Segments.
const DOUBTFUL_BELOW = 0.5;
const OWN_SCROLL_MS = 4000; // For so long after the reader scrolls, playing does not.
const RIGHT_TO_LEFT = new Set(["ar", "fa", "he", "ps", "sd", "ur", "yi"]);

export class Transcript {
  #segments = [];
  #passages = [];
  #drawn = new Map(); // By a passage's element, the rows that it has.
  #hits = []; // Each is a segment's index, and a start and an end in its text.
  #hit = 0;
  #pattern = null;
  #spoken = [];
  #scrolledAt = 0;
  #translated = false;
  #speakers = []; // In the order in which they were drawn, which gives each a colour.
  #text = h("div.text", { tabindex: 0, role: "region", "aria-label": "Transcript" });
  #status = h("p.soft.status");
  #finder = h("div.find");
  #count = h("span.soft", { role: "status" });
  #nearby = new IntersectionObserver(
    (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => this.#fill(target)),
    { root: this.#text, rootMargin: "600px" },
  );

  constructor(seek) {
    const field = h("input", {
      type: "search",
      placeholder: "Find",
      "aria-label": "Find in the transcript",
      dir: "auto",
    });
    const step = (by, label, sign) =>
      h("button", { onclick: () => this.#step(by), "aria-label": label }, sign);
    field.oninput = () => this.#find(field.value.trim());
    field.onkeydown = ({ key, shiftKey }) => void (key === "Enter" && this.#step(shiftKey ? -1 : 1));
    this.#text.onclick = ({ target }) => {
      const start = target.closest("[data-start]")?.dataset.start;
      if (start && (target.matches("button") || getSelection().isCollapsed)) seek(Number(start));
    };
    for (const name of ["wheel", "touchmove", "keydown"])
      this.#text.addEventListener(name, () => (this.#scrolledAt = Date.now()), { passive: true });
    this.#text.append(this.#status);
    this.#finder.append(this.#count, field, step(-1, "Previous match", "↑"), step(1, "Next match", "↓"));
    this.element = h(
      "section.card.transcript",
      h("div.heading", h("h2", "Transcript"), this.#finder),
      this.#text,
    );
  }

  add(segment) {
    if (this.#segments.length % PASSAGE === 0) {
      this.#passages.push(h("div.passage", { "data-first": this.#segments.length }));
      this.#status.before(this.#passages.at(-1));
      this.#nearby.observe(this.#passages.at(-1));
    }
    this.#hits.push(...this.#hitsIn(segment, this.#segments.push(segment) - 1));
    if (this.#drawn.has(this.#passages.at(-1))) this.#fill(this.#passages.at(-1));
  }

  draw(job, following) {
    this.#finder.hidden = !this.#segments.length;
    this.#translated = job.options.task === "translate";
    const none = job.state === "succeeded" ? "No speech was found." : "Nothing was transcribed.";
    const coming =
      job.state === "queued"
        ? "The text will appear here."
        : isActive(job)
          ? "Transcribing…"
          : following && "Loading…";
    show(this.#status, coming || (!this.#segments.length && none));
    this.#tellCount();
  }

  /** Light up what is being said. Channels may overlap, so that can be several words. */
  mark(seconds) {
    const last = this.#indexAt(seconds);
    const near = Array.from({ length: Math.min(last + 1, 16) }, (_, back) => last - back);
    const spoken = near
      .filter((index) => seconds < this.#segments[index].end)
      .flatMap((index) => {
        const words = [...this.#row(index).querySelectorAll(".word")];
        return words.findLast((word) => Number(word.dataset.start) <= seconds + 0.01) ?? [];
      });
    for (const word of this.#spoken) word.classList.toggle("spoken", spoken.includes(word));
    for (const word of spoken) word.classList.add("spoken");
    if (spoken[0] && spoken[0] !== this.#spoken[0] && Date.now() - this.#scrolledAt > OWN_SCROLL_MS)
      this.#scrollTo(spoken[0]);
    this.#spoken = spoken;
  }

  reveal(seconds) {
    if (this.#segments.length) this.#scrollTo(this.#row(Math.max(this.#indexAt(seconds), 0)));
  }

  #indexAt(seconds) {
    return this.#segments.findLastIndex(({ start }) => start <= seconds + 0.01);
  }

  #row(index) {
    return this.#fill(this.#passages[Math.floor(index / PASSAGE)])[index % PASSAGE];
  }

  #fill(passage) {
    const [first, rows] = [Number(passage.dataset.first), this.#drawn.get(passage) ?? []];
    const fresh = this.#segments
      .slice(first + rows.length, first + PASSAGE)
      .map((segment) => segmentRow(segment, this.#translated, this.#label(segment)));
    this.#drawn.set(passage, rows);
    passage.append(...fresh);
    rows.push(...fresh);
    if (fresh.length && this.#pattern) this.#paint(passage);
    return rows;
  }

  #label({ speaker, channel }) {
    if (!speaker) return channel !== null && h("span.channel", { class: `c${channel % 6}` }, `Channel ${channel}`);
    if (!this.#speakers.includes(speaker)) this.#speakers.push(speaker);
    return h("bdi.channel", { class: `c${(channel ?? this.#speakers.indexOf(speaker)) % 6}` }, speaker);
  }

  /** Within its own box, which `scrollIntoView` would not keep to. */
  #scrollTo(element) {
    const [box, own] = [this.#text, element].map((one) => one.getBoundingClientRect());
    if (own.top < box.top || own.bottom > box.bottom)
      this.#text.scrollTop += own.top - box.top - box.height / 3;
  }

  #find(text) {
    const literal = text
      .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
      .replace(/\s+/g, "\\s+")
      .replace(/['’]/g, "['’]");
    this.#pattern = text ? new RegExp(literal, "giu") : null;
    this.#hits = this.#segments.flatMap((segment, index) => this.#hitsIn(segment, index));
    this.#hit = 0;
    this.#step(0);
  }

  #hitsIn({ text }, index) {
    return this.#pattern
      ? [...text.matchAll(this.#pattern)].map((match) => [index, match.index, match.index + match[0].length])
      : [];
  }

  #step(by) {
    this.#hit = (this.#hit + by + this.#hits.length) % this.#hits.length || 0;
    if (this.#hits.length) {
      this.#scrolledAt = Date.now();
      this.#scrollTo(this.#row(this.#hits[this.#hit][0]));
    }
    for (const passage of this.#drawn.keys()) this.#paint(passage);
    this.#tellCount();
  }

  #paint(passage) {
    const [hitIndex, hitStart] = this.#hits[this.#hit] ?? [];
    this.#drawn.get(passage).forEach((row, place) => {
      const index = Number(passage.dataset.first) + place;
      const hits = this.#hitsIn(this.#segments[index], index);
      let end = 0;
      for (const word of row.querySelectorAll(".word")) {
        const start = this.#segments[index].text.indexOf(word.textContent, end);
        end = start + word.textContent.length;
        const own = hits.filter(([, from, to]) => from < end && to > start);
        word.classList.toggle("hit", own.length > 0);
        word.classList.toggle(
          "current",
          own.some(([, from]) => index === hitIndex && from === hitStart),
        );
      }
    });
  }

  #tellCount() {
    const place = this.#hits.length ? `${number(this.#hit + 1)} of ${number(this.#hits.length)}` : "No match";
    show(this.#count, this.#pattern && place);
  }
}

function segmentRow({ start, text, words, language }, translated, label) {
  const word = ({ word: spelling, start, probability }) => {
    const doubt = probability < DOUBTFUL_BELOW && {
      class: "doubtful",
      title: `The model is ${percent(probability)} sure.`,
    };
    return [
      spelling.match(/^\s*/)[0],
      h("span.word", { "data-start": start, ...doubt }, spelling.trimStart()),
    ];
  };
  const lang = translated ? "en" : language;
  return h(
    "div.segment",
    h("button.time", { "data-start": start, "aria-label": `Play from ${clock(start)}` }, clock(start)),
    label,
    // By language first, since such a sentence may well begin with a Latin name.
    h(
      "p",
      { lang, dir: RIGHT_TO_LEFT.has(lang) ? "rtl" : "auto" },
      (words.length ? words : [{ word: text, start }]).map(word),
    ),
  );
}
