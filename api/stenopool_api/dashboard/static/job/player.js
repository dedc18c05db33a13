// The player. It plays the original recording only where the server knows that its times fit the transcript.

import { pause, request, whenReady } from "../api.js";
import { h, show } from "../dom.js";
import { lendKey } from "./key-cookie.js";

const SPEEDS = [0.5, 0.75, 1, 1.25, 1.5, 2];
const STEP_SECONDS = 3;

export class Player {
  /** Called with the current time, and whether the recording is playing. */
  onTime = () => {};
  #audio = h("audio", {
    controls: true,
    controlslist: "nodownload noplaybackrate",
    preload: "metadata",
    "aria-label": "Recording",
  });
  #speeds = h(
    "select",
    { "aria-label": "Speed" },
    SPEEDS.map((value) => h("option", { value, selected: value === 1 }, `${value}×`)),
  );
  #controls;
  #status = h("p.soft", { role: "status" });
  #offered = null;
  #query = null; // The query parameters of the audio that is loaded or being prepared.
  #wanted = null; // A seek, as {seconds, plays}, that waits for the audio to load.
  #path;
  #signal;

  constructor(jobId, signal) {
    [this.#path, this.#signal] = [`jobs/${jobId}/audio`, signal];
    const audio = this.#audio;
    const back = h("button", { onclick: () => this.stepBack(), "aria-label": "Step back 3 seconds" }, "−3 s");
    this.#controls = h("div", audio, back, this.#speeds);
    this.element = h(
      "section.card.player",
      { hidden: true, "aria-label": "Player" },
      this.#controls,
      this.#status,
    );
    this.#speeds.onchange = () => this.changeSpeed(0);
    audio.onerror = () => this.#recover().catch((error) => this.#giveUp(error.message));
    audio.onloadedmetadata = () => this.#wanted && this.seek(this.#wanted.seconds, this.#wanted.plays);
    const tell = () => audio.readyState && this.onTime(audio.currentTime, !audio.paused);
    audio.ontimeupdate = tell;
    // `timeupdate` comes only four times a second, and words are quicker than that.
    const ticking = setInterval(() => audio.paused || tell(), 60);
    lendKey(`v1/${this.#path}`, signal);
    signal.addEventListener("abort", () => {
      clearInterval(ticking);
      audio.onerror = null;
      this.#unload();
    });
  }

  /** Load the audio. Each redaction gets a new URL, so that the browser plays no cached, unredacted copy. */
  offer(format, redactions) {
    this.element.hidden = !format;
    if (!format || this.#offered === `${format} ${redactions}`) return;
    this.#offered = `${format} ${redactions}`;
    this.#open({ copy: redactions, format: redactions ? "wav" : format });
  }

  /** Seek, and start playing if `plays` is set. Otherwise the player stays playing or paused. */
  seek(seconds, plays) {
    const audio = this.#audio;
    this.#wanted = audio.readyState ? null : { seconds, plays };
    this.onTime(seconds, false);
    if (!audio.readyState) return;
    audio.currentTime = seconds;
    if (plays) audio.play().catch(() => {}); // A later seek rejects this, and errors have their own event.
  }

  toggle() {
    const audio = this.#audio;
    if (!audio.readyState)
      this.#wanted = { seconds: this.#wanted?.seconds ?? 0, plays: !this.#wanted?.plays };
    else if (audio.paused) audio.play().catch(() => {});
    else audio.pause();
  }

  stepBack() {
    this.seek(
      Math.max((this.#wanted?.seconds ?? this.#audio.currentTime) - STEP_SECONDS, 0),
      this.#wanted?.plays,
    );
  }

  changeSpeed(steps) {
    const speeds = this.#speeds;
    speeds.selectedIndex = Math.min(Math.max(speeds.selectedIndex + steps, 0), SPEEDS.length - 1);
    this.#audio.playbackRate = this.#audio.defaultPlaybackRate = Number(speeds.value);
  }

  /** Save the audio through a plain link, since it may be too large to hold in memory. */
  async download(name) {
    await this.#untilReady({ format: "wav" });
    if (!this.#signal.aborted) h("a", { href: `v1/${this.#path}?format=wav`, download: name }).click();
  }

  async #open(query) {
    const audio = this.#audio;
    if (audio.currentTime) this.#wanted ??= { seconds: audio.currentTime, plays: !audio.paused };
    this.#query = query;
    this.#unload();
    const doing = query.copy ? "Silencing what was redacted…" : "Converting it for this browser…";
    try {
      await this.#untilReady(query, () => show(this.#status, doing));
    } catch (error) {
      return this.#query === query && this.#giveUp(error.message);
    }
    if (this.#query !== query || this.#signal.aborted) return;
    audio.src = `v1/${this.#path}?${new URLSearchParams(query)}`;
    this.#controls.hidden = false;
    show(this.#status);
  }

  #untilReady(query, onWait) {
    const ask = () => request(this.#path, { query, headers: { Range: "bytes=0-0" } });
    return whenReady(this.#signal, ask, onWait);
  }

  #unload() {
    this.#audio.removeAttribute("src");
    this.#audio.load();
  }

  /** The element does not say whether the network or the format is at fault, so the server is asked. */
  async #recover() {
    const query = this.#query;
    let wasAway = this.#audio.error.code === MediaError.MEDIA_ERR_NETWORK;
    await this.#untilReady(query, () => (wasAway = true));
    if (wasAway) await pause(1000);
    if (this.#query !== query) return;
    if (!wasAway && query.format === "wav") this.#giveUp("This browser cannot play the recording.");
    else this.#open({ ...query, format: wasAway ? query.format : "wav" });
  }

  #giveUp(message) {
    this.#controls.hidden = true;
    show(this.#status, message);
  }
}
