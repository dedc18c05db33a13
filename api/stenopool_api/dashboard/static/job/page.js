// A job's page, which follows the job, its events and its revisions, and redraws the parts that change.

import { steering, webhookCard } from "../actions.js";
import { follow, get, poll, retryOnOutage } from "../api.js";
import { h, show } from "../dom.js";
import { badge, link, named, notice, progress } from "../parts.js";
import { detailCard, downloadCard, troubleCards } from "./cards.js";
import { forgetEdits } from "./edit-queue.js";
import { Insights } from "./insights.js";
import { Player } from "./player.js";
import { Review } from "./review.js";
import { Segments } from "./segments.js";
import { Timeline } from "./timeline.js";

const DRAW_AFTER_EVENT_MS = 150;

export function jobPage(page) {
  new JobPage(page);
}

class JobPage {
  #job = null;
  #attempts = [];
  #webhooks = [];
  #isLoaded = false; // The segments that existed when the page opened have been read.
  #isWhole = false; // The segments that were published later have been read too.
  #stream = { place: {}, isOpen: false, openedFor: null };
  #drawing = null;
  #head = h("div.stack");
  #aside = h("div.stack.about");
  #page;
  #segments;
  #player;
  #review;
  #insights;
  #timeline;
  #refresh;

  constructor(page) {
    this.#page = page;
    this.#segments = new Segments(page.id, () => this.#drawSoon());
    this.#player = new Player(page.id, page.signal);
    this.#insights = new Insights(this.#segments, () => this.#drawSoon());
    const review = (this.#review = new Review(page, this.#segments, this.#player, this.#insights));
    this.#timeline = new Timeline((seconds) => review.reveal(seconds, true));
    this.#player.onTime = (seconds, isPlaying) => {
      this.#timeline.mark(seconds);
      review.waveform.mark(seconds);
      review.transcript.mark(seconds, isPlaying);
    };
    const fail = (error) => {
      if (error.code === "job_not_found") forgetEdits(page.id);
      page.fail(error);
    };
    this.#refresh = poll({ ...page, fail }, () => this.#read());
  }

  async #read() {
    const page = this.#page;
    const job = await get(`jobs/${page.id}`);
    const [attempts, webhooks] = await Promise.all([
      get(`jobs/${job.id}/attempts`, { limit: 500 }),
      job.options.webhook_url ? get("webhooks", { job: job.id, limit: 5 }) : { data: [] },
    ]);
    if (page.signal.aborted) return;
    const isFirst = !this.#job;
    [this.#job, this.#attempts, this.#webhooks] = [job, attempts.data, webhooks.data];
    document.title = `${job.name} · Stenopool`;
    if (isFirst) {
      const reading = h("div.reading", this.#player.element, this.#review.element, this.#aside);
      page.main.append(this.#head, this.#timeline.element, reading);
      this.#load().catch(page.fail);
    }
    if (this.#isLoaded) this.#follow().catch(page.fail);
    if (this.#isWhole && job.revision > this.#segments.revision) await this.#segments.catchUp();
    await this.#insights.follow(job);
    this.#draw();
  }

  async #load() {
    const [{ query, signal }, hasSucceeded] = [this.#page, this.#job.state === "succeeded"];
    await retryOnOutage(signal, () => this.#segments.load());
    if (signal.aborted) return;
    this.#isLoaded = true;
    if (hasSucceeded) this.#setWhole();
    this.#draw();
    if (Number(query.t) >= 0) {
      const segment = this.#segments.get(query.segment);
      if (segment?.text && query.q) this.#review.revealHit(segment, query.q);
      else this.#review.reveal(Number(query.t), true, segment?.id);
      this.#review.transcript.element.focus();
    }
    await this.#follow();
  }

  /** Follow the job's events. After a retry of the job, the stream resumes from its last event. */
  async #follow() {
    const [stream, run] = [this.#stream, `${this.#job.state} ${this.#job.finished_at}`];
    if (stream.isOpen || stream.openedFor === run) return;
    Object.assign(stream, { isOpen: true, openedFor: run });
    stream.place.after ??= this.#segments.all.length;
    await follow(this.#page.signal, this.#page.id, stream.place, (name, data) => this.#take(name, data));
    stream.isOpen = false;
  }

  #take(name, data) {
    this.#drawSoon(DRAW_AFTER_EVENT_MS);
    if (name === "segment") this.#segments.put([data]);
    else if (name.startsWith("window_")) this.#timeline.add(data, name === "window_end");
    else if (name === "progress") Object.assign(this.#job, data);
    else if (name === "done") this.#finish(data.state).catch(this.#page.fail);
  }

  async #finish(state) {
    this.#refresh();
    if (state !== "succeeded" || this.#isWhole) return;
    await retryOnOutage(this.#page.signal, () => this.#segments.catchUp());
    if (!this.#page.signal.aborted) this.#setWhole();
  }

  #setWhole() {
    this.#isWhole = true;
    this.#review.allowEdits(() => this.#drawSoon());
    this.#drawSoon();
  }

  #drawSoon(delayMs = 0) {
    this.#drawing ??= setTimeout(() => this.#draw(), delayMs);
  }

  #draw() {
    const [job, segments, review] = [this.#job, this.#segments, this.#review];
    clearTimeout(this.#drawing);
    this.#drawing = null;
    if (this.#page.signal.aborted) return;
    const changed = (gone) => {
      if (gone !== true) return this.#refresh();
      forgetEdits(job.id);
      location.replace(link("jobs"));
    };
    const heading = h(
      "div.heading",
      h("h1", named(job.name), badge(job)),
      h("div.buttons", steering("jobs", job, changed)),
    );
    show(this.#head, heading, notice(job));
    this.#timeline.draw(job, this.#attempts, job.state !== "succeeded" && progress(job));
    this.#timeline.drawSpeakers(segments.speakers, review.isEditable && ((name) => review.rename(name)));
    review.draw(job, !this.#isLoaded || (job.state === "succeeded" && !this.#isWhole));
    if (this.#isLoaded) this.#player.offer(job.playback, segments.redactions);
    show(
      this.#aside,
      this.#insights.card(job, (seconds) => review.reveal(seconds, true), this.#refresh),
      downloadCard(job, segments, review, this.#player, this.#insights.language),
      troubleCards(job, this.#attempts, (seconds) => review.reveal(seconds, true)),
      webhookCard(this.#webhooks, this.#refresh),
      detailCard(job, segments),
    );
  }
}
