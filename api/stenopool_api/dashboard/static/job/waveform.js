// A few seconds of the waveform, on which segments' edges are dragged and a stretch is chosen.

import { request, whenReady } from "../api.js";
import { h, show } from "../dom.js";
import { clock, exactClock } from "../words.js";

const PEAKS_PER_SECOND = 50;
const WIDTHS = [4, 10, 20, 60]; // In seconds.
const SHORTEST_SECONDS = 0.1;
const CLICK_PIXELS = 4;
export const NUDGE_SECONDS = 0.05;

export class Waveform {
  /** Called with a segment's id, `start` or `end`, and that edge's time. Null if nothing may be edited. */
  onMove = null;
  stretch = null; // The chosen stretch, as its `start` and its `end`.
  #peaks = new Uint8Array();
  #offered = null;
  #start = 0;
  #zoom = matchMedia("(max-width: 600px)").matches ? 1 : 2;
  #time = 0;
  #duration = 0;
  #drag = null; // It has the first `x` and `time` and, on an edge, the `id`, the `edge` and its `to`.
  #canvas = h("canvas", { role: "img", "aria-label": "Waveform" });
  #overlay = h("div.overlay");
  #playhead = h("div.playhead");
  #track = h("div.wave", this.#canvas, this.#overlay, this.#playhead);
  #foot = h("div.wave-foot");
  #page;
  #segments;
  #transcript;
  #actions;

  /** `actions` has `seek`, and `silence` and `insert`, which act on the chosen stretch. */
  constructor(page, segments, transcript, actions) {
    [this.#page, this.#segments, this.#transcript, this.#actions] = [page, segments, transcript, actions];
    this.element = h("div.waveform", { hidden: true }, this.#track, this.#foot);
    this.#track.onpointerdown = (event) => this.#press(event);
    this.#track.onpointermove = (event) => this.#drag && this.#pull(event);
    this.#track.onpointerup = (event) => this.#drag && this.#release(event);
    this.#track.onpointercancel = () => this.#endDrag();
    this.#track.onkeydown = (event) => this.#nudge(event);
    const resizing = new ResizeObserver(() => this.draw());
    resizing.observe(this.#track);
    page.signal.addEventListener("abort", () => resizing.disconnect());
  }

  /** Load the peaks, and again after each redaction. Without them, the segments can still be moved. */
  async offer(job, redactions) {
    this.#duration = job.duration;
    if (job.state !== "succeeded" || !job.playback || this.#offered === redactions) return;
    [this.#offered, this.#peaks, this.element.hidden] = [redactions, new Uint8Array(), false];
    const reply = await whenReady(this.#page.signal, () => request(`jobs/${job.id}/peaks`)).catch(() => null);
    const bytes = await reply?.arrayBuffer().catch(() => null);
    if (bytes && this.#offered === redactions) this.#peaks = new Uint8Array(bytes);
    this.draw();
  }

  /** Move the playhead. The view turns to it when it comes near an edge. */
  mark(seconds) {
    this.#time = seconds;
    if (!this.#drag && (seconds < this.#start || seconds > this.#start + 0.9 * this.#width))
      this.#turnTo(seconds);
    this.#playhead.style.left = this.#share(seconds - this.#start);
  }

  draw() {
    if (this.element.hidden) return;
    const [first, last] = [this.#start, this.#start + this.#width];
    const near = this.#segments.all.filter(
      ({ text, start, end }) => text && start < last + 5 && end > first - 5,
    );
    const shown = near.map((saved) => this.#moved(this.#transcript.shown(saved)));
    const spans = [...shown.filter(({ start, end }) => start < last && end > first), this.stretch].filter(
      Boolean,
    );
    show(
      this.#overlay,
      spans.map((span) => (span.id ? this.#box(span) : h("div.stretch", { "data-key": "stretch" }))),
    );
    // The content security policy allows no style attribute, so the places are set as properties.
    spans.forEach(({ start, end }, place) =>
      Object.assign(this.#overlay.children[place].style, {
        left: this.#share(start - first),
        width: this.#share(end - start),
      }),
    );
    this.#playhead.style.left = this.#share(this.#time - first);
    this.#drawPeaks();
    this.#drawFoot();
  }

  get #width() {
    return WIDTHS[this.#zoom];
  }

  #share(seconds) {
    return `${(100 * seconds) / this.#width}%`;
  }

  #turnTo(seconds) {
    this.#start = Math.max(Math.min(seconds - 0.15 * this.#width, this.#duration - this.#width), 0);
    this.draw();
  }

  #moved(segment) {
    return this.#drag?.id === segment.id && this.#drag.to !== undefined
      ? { ...segment, [this.#drag.edge]: this.#drag.to }
      : segment;
  }

  #box(segment) {
    const { id, text } = segment;
    const isChosen = id === this.#transcript.chosen;
    const handle = (edge) =>
      h("div.edge", {
        class: edge,
        role: "slider",
        tabindex: isChosen ? 0 : -1,
        "data-edge": edge,
        "aria-label": `${edge === "start" ? "Start" : "End"} of “${text.slice(0, 30)}”`,
        "aria-valuemin": 0,
        "aria-valuemax": this.#duration,
        "aria-valuenow": segment[edge],
        "aria-valuetext": exactClock(segment[edge]),
      });
    const own = { class: isChosen && "current", "data-key": id };
    return h("div.box", own, h("bdi", text.slice(0, 200)), this.onMove && ["start", "end"].map(handle));
  }

  #drawPeaks() {
    const [canvas, { clientWidth, clientHeight }] = [this.#canvas, this.#track];
    const [width, height] = [clientWidth, clientHeight].map((size) => Math.round(size * devicePixelRatio));
    const context = Object.assign(canvas, { width, height }).getContext("2d");
    const at = (x) => Math.floor((this.#start + (x / width) * this.#width) * PEAKS_PER_SECOND);
    context.fillStyle = "#7d9499"; // It has enough contrast on both the light and the dark card.
    for (let x = 0; x < width; x++) {
      const size =
        (Math.max(0, ...this.#peaks.subarray(at(x), Math.max(at(x + 1), at(x) + 1))) / 255) * 0.75 * height;
      context.fillRect(x, 0.6 * height - size / 2, 1, Math.max(size, 1));
    }
  }

  #drawFoot() {
    const tool = (label, name, onclick) =>
      h("button.quiet", { onclick, "aria-label": name, "data-key": name }, label);
    const zoom = (by) => () => {
      this.#zoom = Math.min(Math.max(this.#zoom + by, 0), WIDTHS.length - 1);
      this.#turnTo(this.#time);
    };
    const turn = (by) => () => this.#turnTo(this.#start + (0.15 + 0.7 * by) * this.#width);
    const { stretch } = this;
    show(
      this.#foot,
      h(
        "span.soft",
        stretch
          ? `${exactClock(stretch.start)} to ${exactClock(stretch.end)}`
          : `${clock(this.#start)} to ${clock(Math.min(this.#start + this.#width, this.#duration))}`,
      ),
      stretch && [
        tool("Silence…", "Silence the stretch", this.#actions.silence),
        tool("Add a sentence…", "Add a sentence in the stretch", this.#actions.insert),
      ],
      [tool("←", "Earlier", turn(-1)), tool("→", "Later", turn(1))],
      [tool("−", "Zoom out", zoom(1)), tool("+", "Zoom in", zoom(-1))],
    );
  }

  #timeAt({ clientX }) {
    const { left, width } = this.#track.getBoundingClientRect();
    const seconds = this.#start + ((clientX - left) / width) * this.#width;
    return Math.min(Math.max(Math.round(100 * seconds) / 100, 0), this.#duration);
  }

  #press(event) {
    if (event.button) return;
    const { edge } = event.target.dataset;
    const id = edge && Number(event.target.parentNode.dataset.key);
    this.#drag = { x: event.clientX, time: this.#timeAt(event), id, edge };
    this.#track.setPointerCapture(event.pointerId);
  }

  #pull(event) {
    const [drag, time] = [this.#drag, this.#timeAt(event)];
    drag.hasMoved ||= Math.abs(event.clientX - drag.x) >= CLICK_PIXELS;
    if (!drag.hasMoved || !this.onMove) return;
    if (drag.edge) drag.to = allowed(this.#transcript.shown(this.#segments.get(drag.id)), drag.edge, time);
    else
      this.stretch =
        time === drag.time ? null : { start: Math.min(time, drag.time), end: Math.max(time, drag.time) };
    this.draw();
  }

  #release() {
    const { id, edge, to, time, hasMoved } = this.#drag;
    if (to !== undefined) this.onMove(id, edge, to);
    if (!hasMoved && !edge) {
      this.stretch = null;
      this.#actions.seek(time);
    }
    this.#endDrag();
  }

  #endDrag() {
    this.#drag = null;
    this.draw();
  }

  #nudge(event) {
    const [{ edge }, by] = [event.target.dataset, { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
    if (!edge || !by) return;
    event.preventDefault();
    const segment = this.#transcript.shown(this.#segments.get(event.target.parentNode.dataset.key));
    this.onMove(segment.id, edge, segment[edge] + by * NUDGE_SECONDS);
  }
}

/** Keep an edge on its own side of the other one. */
export function allowed({ start, end }, edge, time) {
  const kept =
    edge === "start" ? Math.min(time, end - SHORTEST_SECONDS) : Math.max(time, start + SHORTEST_SECONDS);
  return Math.max(Math.round(1000 * kept) / 1000, 0);
}
