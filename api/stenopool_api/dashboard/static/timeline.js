// A recording from end to end: its windows by worker, with silences, retries and warnings.

import { h, show } from "./dom.js";
import { clock, counted, spaced } from "./words.js";

const COLOURS = 6;
const WIDTH = 1000;
const SHORTEST_SILENCE_SECONDS = 2;
const [MARKS, TOP, BOTTOM] = [7, 10, 44]; // Heights in the drawing.

export class Timeline {
  #windows = new Map();
  #colours = new Map();
  #duration = 0;
  #head = h("div.heading");
  #drawing = h("svg", {
    viewBox: `0 0 ${WIDTH} ${BOTTOM}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Timeline",
  });
  #playhead = h("line.playhead", { y1: 0, y2: BOTTOM, visibility: "hidden" });
  #foot = h("div");

  constructor(seek) {
    const above = h(
      "svg.above",
      { viewBox: `0 0 ${WIDTH} ${BOTTOM}`, preserveAspectRatio: "none" },
      this.#playhead,
    );
    this.element = h("section.card.timeline", this.#head, h("div.track", this.#drawing, above), this.#foot);
    this.#drawing.onclick = ({ clientX }) => {
      const { left, width } = this.#drawing.getBoundingClientRect();
      seek(((clientX - left) / width) * this.#duration);
    };
  }

  add(window, done) {
    this.#windows.set(window.number, { ...window, done });
    if (window.worker && !this.#colours.has(window.worker))
      this.#colours.set(window.worker, `c${this.#colours.size % COLOURS}`);
  }

  mark(seconds) {
    const x = (WIDTH * seconds) / (this.#duration || 1);
    for (const [name, value] of Object.entries({ x1: x, x2: x, visibility: "visible" }))
      this.#playhead.setAttribute(name, value);
  }

  draw(job, attempts, progress) {
    const windows = [...this.#windows.values()];
    this.#duration = Math.max(job.duration ?? 0, ...windows.map(({ end }) => end));
    this.element.hidden = !this.#duration;
    if (!this.#duration) return;
    const lanes = 1 + Math.max(0, ...windows.map(({ channel }) => channel ?? 0));
    const height = (BOTTOM - TOP) / lanes;
    const known = job.state === "succeeded" ? this.#duration : (windows.at(-1)?.start ?? 0);
    const quiet = Array.from({ length: lanes }, (_, lane) => silences(windows, lane, known)).flat();
    const retried = attempts.filter(({ window }) => this.#windows.has(window));
    const marks = [
      ...job.warnings.map((warning) => this.#box(warning, "warning", warning.message, 0, MARKS)),
      ...retried.map(({ window, cause, worker }) =>
        this.#box(this.#windows.get(window), "retry", `${spaced(cause)} on ${worker}`, 0, MARKS),
      ),
    ];
    show(this.#head, h("h2", "Timeline"), progress);
    show(
      this.#drawing,
      h("rect.waiting", { x: 0, y: TOP, width: WIDTH, height: BOTTOM - TOP }),
      quiet.map((stretch) =>
        this.#box(stretch, "silence", "silence", TOP + stretch.lane * height, height - 0.5),
      ),
      windows.map((window) => this.#window(window, height)),
      marks,
    );
    const others = { silence: quiet.length, retry: retried.length, warning: job.warnings.length };
    const times = [0, 1, 2, 3, 4].map((quarter) => h("span", clock((quarter * this.#duration) / 4)));
    show(this.#foot, h("div.axis", times), this.#legend(windows, others));
  }

  #window(window, height) {
    const kind = `${this.#colours.get(window.worker) ?? "waiting"} ${window.done ? "done" : "begun"}`;
    const told = window.worker ? `${window.done ? "by" : "with"} ${window.worker}` : "waiting again";
    return this.#box(
      window,
      kind,
      `window ${window.number + 1}, ${told}`,
      TOP + (window.channel ?? 0) * height,
      height - 0.5,
    );
  }

  #box({ start, end }, kind, told, y, height) {
    const [x, width] = [start, end - start].map((seconds) => (WIDTH * seconds) / this.#duration);
    // A hairline parts the windows where there is room, and a mark is wide enough to see.
    const shown = y ? width - (width > 6 ? 1 : -0.3) : Math.max(width, 3);
    return h(
      "rect",
      { x: x.toFixed(2), width: shown.toFixed(2), y, height, class: kind },
      h("title", `${clock(start)}–${clock(end)}: ${told}`),
    );
  }

  #legend(windows, others) {
    const entry = (kind, ...label) => h("li", h("i", { class: kind }), label);
    const done = Map.groupBy(
      windows.filter((window) => window.done),
      (window) => window.worker,
    );
    const workers = [...done]
      .slice(0, COLOURS)
      .map(([id, own]) => entry(this.#colours.get(id), id, h("span.soft", counted(own.length, "window"))));
    const more = done.size > COLOURS && h("li.soft", `and ${done.size - COLOURS} more`);
    return h(
      "ul.legend",
      workers,
      more,
      Object.keys(others)
        .filter((kind) => others[kind])
        .map((kind) => entry(kind, kind)),
    );
  }
}

/** Windows come in the order of their starts. Nothing is known of what lies past `until`. */
function silences(windows, lane, until) {
  const found = [];
  let reached = 0;
  for (const { start, end } of [
    ...windows.filter(({ channel }) => (channel ?? 0) === lane),
    { start: until, end: until },
  ]) {
    if (start - reached >= SHORTEST_SILENCE_SECONDS) found.push({ start: reached, end: start, lane });
    reached = Math.max(reached, end);
  }
  return found;
}
