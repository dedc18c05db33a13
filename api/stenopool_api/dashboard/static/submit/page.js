// The page that submits recordings. The form survives navigation, with its uploads, options and errors.

import { get, retryOnOutage } from "../api.js";
import { h, show } from "../dom.js";
import { link } from "../parts.js";
import { counted } from "../words.js";
import { dropZone } from "./drop-zone.js";
import { fileRows, placeOf } from "./file-rows.js";
import { optionCard, optionsOf } from "./options.js";
import { Submission } from "./submission.js";

const WATCH_SECONDS = 60;

const banner = document.getElementById("uploads");
let current = null;

export function submitPage(page) {
  const own = (current ??= new SubmitForm());
  page.main.append(h("h1", "Submit"), own.element);
  if (page.query.watch) own.watching.checked = true;
  own.setVisible(true);
  page.signal.addEventListener("abort", () => own.setVisible(false));
  retryOnOutage(page.signal, async () => own.offer((await get("models")).data)).catch(page.fail);
}

/** Stop the uploads, and return a message about those that the server had not yet accepted. */
export function discardSubmission() {
  const stopped = current?.discard();
  current = null;
  return stopped ? `${counted(stopped, "upload")} had to stop, and can be submitted again.` : null;
}

class SubmitForm {
  #submission = new Submission(() => this.#draw());
  #isVisible = false;
  #error = null;
  #isRefusalSeen = false;
  #files = h("ul.rows.files");
  #leftOut = h("p.soft", { role: "status" });
  #sources = h("textarea", { rows: 2, spellcheck: "false", placeholder: "s3://recordings/2026/" });
  #slashHint = h("div");
  #models = h("select", { name: "model" });
  #complaint = h("p.notice.failed", { role: "alert", hidden: true });
  #options = optionCard(this.#models);
  watching = h("input", { type: "checkbox", onchange: () => this.#draw() });
  #send = h("button.primary", "Transcribe");

  constructor() {
    const hint = "One on each line: s3:// or https:// addresses, or one prefix that ends in a slash.";
    const add = (files, leftOut) => {
      this.#submission.add(files);
      show(this.#leftOut, leftOut > 0 && `Left out, as no recordings: ${counted(leftOut, "file")}.`);
    };
    const recordings = h(
      "section.card",
      h("h2", "Recordings"),
      dropZone(add),
      this.#files,
      this.#leftOut,
      h("label", "Or sources", this.#sources, h("span.soft", hint)),
      this.#slashHint,
      h("label.check", this.watching, "Keep watching the prefix, and transcribe whatever arrives there"),
    );
    this.#sources.oninput = () => this.#draw();
    this.element = h(
      "form.stack",
      { onsubmit: (event) => this.#submit(event) },
      h("div.pair", recordings, this.#options),
      this.#complaint,
      h("div.buttons", this.#send),
    );
  }

  setVisible(isVisible) {
    this.#isVisible = isVisible;
    this.#draw();
  }

  offer(models) {
    const option = ({ id }) =>
      h("option", { value: id }, id === "auto" ? "auto: the best for the language" : id);
    show(this.#models, models.filter(({ id }) => id !== "whisper-1").map(option));
  }

  discard() {
    const stopped = this.#submission.stop();
    banner.hidden = true;
    return stopped;
  }

  async #submit(event) {
    event.preventDefault();
    this.#error = null;
    try {
      const everySeconds = this.watching.checked && WATCH_SECONDS;
      const made = await this.#submission.send(this.#sources.value, optionsOf(this.element), everySeconds);
      current = null;
      if (this.#isVisible) location.assign(placeOf(made));
    } catch (error) {
      this.#error = error;
      this.#draw();
      const field = this.element.querySelector(`[name="${CSS.escape(error.param ?? "")}"]`);
      field?.closest("details")?.setAttribute("open", "");
      field?.focus();
    }
    if (!this.#error) this.#draw();
  }

  #draw() {
    const submission = this.#submission;
    const { entries, isSending } = submission;
    if (submission.isStopped) return;
    // The options are held while they are being sent, so that what is shown is what is sent.
    this.#send.disabled = this.#options.disabled = isSending;
    show(this.#send, this.watching.checked ? "Watch" : "Transcribe");
    Object.assign(this.#complaint, { textContent: this.#error?.message ?? "", hidden: !this.#error });
    show(this.#slashHint, this.#folderQuestion());
    if (this.#isVisible) show(this.#files, fileRows(submission));
    const taken = entries.filter(({ made }) => made).length;
    const news = isSending
      ? `Uploading: ${taken} of ${counted(entries.length, "file")} done.`
      : this.#error?.message;
    if (this.#isVisible) this.#isRefusalSeen = !isSending;
    banner.hidden = this.#isVisible || !news || this.#isRefusalSeen;
    show(banner, !banner.hidden && [news, " ", h("a", { href: link("submit") }, "Open Submit")]);
  }

  #folderQuestion() {
    const typed = this.#sources.value.trim();
    const onclick = () => {
      this.#sources.value = `${typed}/`;
      this.#sources.focus();
      this.#draw();
    };
    const answer = h("button", { type: "button", onclick }, "It is a folder");
    return (
      /^s3:\/\/.+\/[^/.\n]+$/i.test(typed) &&
      h("p.notice", "With no slash at its end, this is one file. ", answer)
    );
  }
}
