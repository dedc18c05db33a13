// The player plays the recording as it is. If the browser cannot play what was transcribed, a worker converts it.

import { key, retryOnOutage, pause, request } from "./api.js";
import { h, show } from "./dom.js";

const COOKIE_SECONDS = 300; // So that it does not outlast a tab that crashes.
const SPEEDS = [0.75, 1, 1.25, 1.5, 2];

export class Player {
  onTime = () => {};
  #audio = h("audio", { controls: true, preload: "metadata", "aria-label": "Recording" });
  #status = h("p.soft", { role: "status" });
  #source = "none"; // Then "original", "converting", "wav" or "failed".
  #seconds = 0; // This is the length of what was transcribed, once all of it is known.
  #wanted = null; // A time to play from, once that is possible.
  #path;
  #signal;

  constructor(jobId, signal) {
    [this.#path, this.#signal] = [`jobs/${jobId}/audio`, signal];
    const audio = this.#audio;
    const speeds = h(
      "select",
      { "aria-label": "Speed" },
      SPEEDS.map((value) => h("option", { value, selected: value === 1 }, `${value}×`)),
    );
    speeds.onchange = () => (audio.playbackRate = audio.defaultPlaybackRate = Number(speeds.value));
    this.element = h("section.card.player", { hidden: true }, h("div", audio, speeds), this.#status);
    audio.onerror = () => this.#recover().catch((error) => this.#giveUp(error.message));
    audio.onloadedmetadata = () => {
      this.#replaceIfShort();
      if (this.#wanted !== null) this.seek(this.#wanted);
    };
    audio.ontimeupdate = () => this.onTime(audio.currentTime);
    // `timeupdate` comes only four times a second, and words are quicker than that.
    const ticking = setInterval(() => audio.paused || this.onTime(audio.currentTime), 60);
    const lend = () => this.#lendKey(key.get() ?? "");
    const renewing = setInterval(lend, 100 * COOKIE_SECONDS);
    addEventListener("pageshow", lend, { signal });
    addEventListener("pagehide", () => this.#lendKey(""), { signal });
    signal.addEventListener("abort", () => {
      clearInterval(renewing);
      clearInterval(ticking);
      audio.onerror = null;
      audio.removeAttribute("src");
      audio.load();
      this.#lendKey("");
    });
  }

  /** A recording is offered once a worker has opened it, which shows that it is media, or redacted it. */
  offer(job) {
    const redacts = job.options.redact.length || job.options.redact_terms.length;
    if (job.duration === null || (redacts && job.state !== "succeeded")) return;
    if (job.state === "succeeded") this.#seconds = job.duration;
    this.element.hidden = false;
    // A browser makes its own choice among several tracks.
    if (job.tracks.length > 1 && ["none", "original"].includes(this.#source)) this.#replace();
    else if (this.#source === "none") this.#load("original");
    else this.#replaceIfShort();
  }

  seek(seconds) {
    this.#wanted = this.#audio.readyState ? null : seconds;
    this.onTime(seconds);
    if (!this.#audio.readyState) return;
    this.#audio.currentTime = seconds;
    this.#audio.play().catch(() => {}); // A later seek interrupts it, and an error has its own event.
  }

  #load(format) {
    this.#source = format;
    this.#lendKey(key.get() ?? "");
    this.#audio.src = `v1/${this.#path}?format=${format}`;
    show(this.#status);
  }

  /** A browser believes a stale header, and stops at the end of the first of two joined files. */
  #replaceIfShort() {
    if (this.#source === "original" && this.#audio.duration < this.#seconds - 1) this.#replace();
  }

  #replace() {
    this.#wanted ??= this.#audio.paused ? null : this.#audio.currentTime;
    this.#audio.removeAttribute("src");
    this.#audio.load();
    this.#convert().catch((error) => this.#giveUp(error.message));
  }

  async #convert() {
    this.#source = "converting";
    show(this.#status, "Converting it for this browser…");
    while ((await this.#ask("wav"))?.status === 202) await pause(1000);
    if (!this.#signal.aborted) this.#load("wav");
  }

  #ask(format, onError = () => {}) {
    return retryOnOutage(this.#signal, () =>
      request(this.#path, { query: { format }, headers: { Range: "bytes=0-0" } }).catch((error) => {
        onError();
        throw error;
      }),
    );
  }

  /** An audio element sends no header, so the key goes in a cookie that only this one address gets. */
  #lendKey(value) {
    const { pathname, protocol } = new URL(`v1/${this.#path}`, location);
    const how = [
      `path=${pathname}`,
      "samesite=strict",
      protocol === "https:" && "secure",
      `max-age=${value ? COOKIE_SECONDS : 0}`,
    ];
    document.cookie = [`stenopool_key=${encodeURIComponent(value)}`, ...how.filter(Boolean)].join("; ");
  }

  /** The element does not say whether the network or the format is at fault, so the server is asked. */
  async #recover() {
    const [failed, audio] = [this.#source, this.#audio];
    let outage = audio.error.code === MediaError.MEDIA_ERR_NETWORK;
    this.#wanted ??= audio.paused ? null : audio.currentTime;
    await this.#ask(failed, () => (outage = true));
    if (!outage && failed === "wav") return this.#giveUp("This browser cannot play the recording.");
    if (!outage) return this.#convert();
    await pause(1000);
    if (!this.#signal.aborted) this.#load(failed);
  }

  #giveUp(message) {
    this.#source = "failed";
    show(this.#status, message);
  }
}
