// A recording from end to end: its windows by worker, with silences, retries and warnings, and who speaks when.

import { h, show } from "../dom.js";
import { named } from "../parts.js";
import { clock, counted, percent, spaced } from "../words.js";

const COLOURS = 6;
const WIDTH = 1000;
const SHORTEST_SILENCE_SECONDS = 2;
const [MARKS, TOP, BOTTOM] = [7, 10, 44]; // Vertical positions in the SVG.

export class Timeline {
  #windows = new Map();
  #colours = new Map();
  #duration = 0;
  #drawnFor = null; // Ten hours have thousands of windows, so they are drawn only when something has changed.
  #speakersDrawnFor = [];
  #head = h("div.heading");
  #drawing = h("svg", { viewBox: `0 0 ${WIDTH} ${BOTTOM}`, ...picture("Timeline") });
  #turns = h("svg", picture("Who speaks when"));
  #playheads = [0, 1].map(() => h("div.playhead", { hidden: true }));
  #channels = h("div.labels.of-windows");
  #speakers = h("div.labels.of-speakers");
  #axis = h("div.axis");
  #foot = h("div");

  constructor(seek) {
    const tracks = [h("div.track", this.#drawing), h("div.track.speakers", this.#turns)];
    tracks.forEach((track, place) => {
      track.append(this.#playheads[place]);
      track.onclick = ({ clientX }) => {
        const { left, width } = track.getBoundingClientRect();
        seek(((clientX - left) / width) * this.#duration);
      };
    });
    const lanes = h("div.lanes", this.#channels, tracks[0], this.#speakers, tracks[1], this.#axis);
    this.element = h("section.card.timeline", this.#head, lanes, this.#foot);
  }

  add(window, done) {
    this.#windows.set(window.number, { ...window, done });
    this.#drawnFor = null;
    if (window.worker && !this.#colours.has(window.worker))
      this.#colours.set(window.worker, `c${this.#colours.size % COLOURS}`);
  }

  mark(seconds) {
    for (const playhead of this.#playheads) {
      playhead.style.left = `${Math.min((100 * seconds) / (this.#duration || 1), 100)}%`;
      playhead.hidden = false;
    }
  }

  /** `rename` is called with a speaker's name. Without `rename`, the names are read-only. */
  drawSpeakers(speakers, rename) {
    const state = [speakers, Boolean(rename), this.#duration];
    if (!this.#duration || state.every((part, place) => part === this.#speakersDrawnFor[place])) return;
    this.#speakersDrawnFor = state;
    const total = speakers.reduce((sum, { seconds }) => sum + seconds, 0) || 1;
    const label = ({ name, colour, seconds }) => {
      const how = { class: colour, title: "Rename or merge", "aria-label": `Rename or merge ${name}` };
      const shown = rename
        ? h("button.speaker", { ...how, onclick: () => rename(name) }, named(name))
        : h("bdi.speaker", { class: colour }, name);
      return h("div", shown, h("span.soft.talk", `${clock(seconds)} · ${percent(seconds / total + 0.005)}`));
    };
    const lane = ({ colour, turns }, place) => [
      h("rect.waiting", { x: 0, y: place + 0.2, width: WIDTH, height: 0.6 }),
      h("path", { class: colour, d: outline(turns, WIDTH / this.#duration, place + 0.2, 0.6) }),
    ];
    this.#turns.setAttribute("viewBox", `0 0 ${WIDTH} ${speakers.length || 1}`);
    this.#drawing.parentNode.classList.toggle("dimmed", speakers.length > 0);
    show(this.#speakers, speakers.map(label));
    show(this.#turns, speakers.map(lane));
  }

  draw(job, attempts, progress) {
    show(this.#head, h("h2", "Timeline"), progress);
    const state = [job.state, job.duration, job.warnings.length, attempts.length].join();
    if (state === this.#drawnFor) return;
    this.#drawnFor = state;
    const windows = [...this.#windows.values()];
    this.#duration = Math.max(job.duration ?? 0, ...windows.map(({ end }) => end));
    this.element.hidden = !this.#duration;
    if (!this.#duration) return;
    const lanes = 1 + Math.max(0, ...windows.map(({ channel }) => channel ?? 0));
    const height = (BOTTOM - TOP) / lanes;
    const known = job.state === "succeeded" ? this.#duration : (windows.at(-1)?.start ?? 0);
    const { start } = job.options;
    const quiet = Array.from({ length: lanes }, (_, lane) => silences(windows, lane, start, known)).flat();
    const retried = attempts.filter(({ window }) => this.#windows.has(window));
    const marks = [
      ...job.warnings.map((warning) => this.#box(warning, "warning", warning.message, 0, MARKS)),
      ...retried.map(({ window, cause, worker }) =>
        this.#box(this.#windows.get(window), "retry", `${spaced(cause)} on ${worker}`, 0, MARKS),
      ),
    ];
    const channel = (lane) => h("div", named(job.options.channel_names[lane] ?? `Channel ${lane}`));
    show(this.#channels, lanes > 1 && Array.from({ length: lanes }, (_, lane) => channel(lane)));
    show(
      this.#drawing,
      h("rect.waiting", { x: 0, y: TOP, width: WIDTH, height: BOTTOM - TOP }),
      quiet
        .filter(({ start, end }) => end - start > this.#duration / WIDTH)
        .map((stretch) =>
          this.#box(stretch, "silence", "silence", TOP + stretch.lane * height, height - 0.5),
        ),
      start > 0 && this.#box({ start: 0, end: start }, "skipped", "not transcribed", TOP, BOTTOM - TOP),
      thinned(windows, this.#duration / WIDTH).map((window) => this.#window(window, height)),
      marks,
    );
    const others = {
      skipped: start,
      silence: quiet.length,
      retry: retried.length,
      warning: job.warnings.length,
    };
    const times = [0, 1, 2, 3, 4].map((quarter) => h("span", clock((quarter * this.#duration) / 4)));
    show(this.#axis, times);
    show(this.#foot, this.#legend(windows, others));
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
    // Wide windows get a thin gap between them, and a mark gets a minimum width.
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
        .map((kind) => entry(kind, kind === "skipped" ? "not transcribed" : kind)),
    );
  }
}

function picture(label) {
  return { preserveAspectRatio: "none", role: "img", "aria-label": label };
}

/** Join windows that are too narrow to be seen apart. The first of them gives the colour. */
function thinned(windows, seconds) {
  const [kept, latest] = [[], new Map()];
  for (const window of windows) {
    const last = latest.get(window.channel);
    if (last?.done === window.done && window.end - last.start < 2 * seconds) last.end = window.end;
    else latest.set(window.channel, kept[kept.push({ ...window }) - 1]);
  }
  return kept;
}

/** Return one SVG path for all of a speaker's turns. */
function outline(turns, scale, y, height) {
  const box = ([start, end]) => {
    const width = ((end - start) * scale).toFixed(3);
    return `M${(start * scale).toFixed(2)} ${y}h${width}v${height}h-${width}z`;
  };
  return turns.map(box).join("");
}

/** Return the gaps between a channel's windows, which must be sorted by start, between two times. */
function silences(windows, lane, from, until) {
  const found = [];
  let reached = from;
  for (const { start, end } of [
    ...windows.filter(({ channel }) => (channel ?? 0) === lane),
    { start: until, end: until },
  ]) {
    if (start - reached >= SHORTEST_SILENCE_SECONDS) found.push({ start: reached, end: start, lane });
    reached = Math.max(reached, end);
  }
  return found;
}
