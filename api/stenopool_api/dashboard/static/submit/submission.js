// Sending files and sources, so that trying again never submits one twice.

import { post, upload } from "../api.js";
import { isManifest, stem } from "../file-names.js";
import { randomId } from "../words.js";

const PREFIX = /^s3:\/\/[^/]+(\/|\/.*\/)?$/i;

export class Submission {
  entries = []; // An entry has a `file` and an `id`, and later its uploaded `share`, `made` or `error`.
  isSending = false;
  #keys = new Map(); // A request that is repeated keeps its idempotency key.
  #ofSources = new Map();
  #stopping = new AbortController();
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get isStopped() {
    return this.#stopping.signal.aborted;
  }

  /** A file that is chosen again takes the place of one that could not be read. */
  add(files) {
    for (const file of files) {
      const unread = this.entries.find((entry) => entry.isUnreadable && entry.file.name === file.name);
      if (unread) Object.assign(unread, { file, id: randomId(), error: null, isUnreadable: false });
      else this.entries.push({ file, id: randomId() });
    }
    this.#onChange();
  }

  remove(entry) {
    this.entries.splice(this.entries.indexOf(entry), 1);
    this.#onChange();
  }

  /** Stop sending, and return how many files were still to be sent. */
  stop() {
    this.#stopping.abort();
    return this.isSending ? this.entries.filter(({ made }) => !made).length : 0;
  }

  /** Resolves to the jobs and batches that were made. */
  async send(sources, options) {
    const lines = sources.split("\n").flatMap((line) => line.trim() || []);
    if (!this.entries.length && !lines.length) throw new Error("Choose a file or give a source.");
    const sending = new AbortController();
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: sending.signal });
    this.isSending = true;
    this.#onChange();
    try {
      const made = lines.length ? [await this.#sendSources(lines, options)] : [];
      // Iterate over the live list, since more files may be dropped in meanwhile.
      for (const entry of this.entries) if (!entry.made) await this.#sendFile(entry, options);
      const refused = this.entries.find(({ error }) => error);
      if (refused) throw new Error(`${refused.file.name} was not taken. ${refused.error}`);
      return [...made, ...this.entries.map((entry) => entry.made)];
    } finally {
      sending.abort();
      this.isSending = false;
    }
  }

  async #sendSources(lines, { fields, voices }) {
    const [path, what] =
      lines.length > 1
        ? ["batches", { sources: lines }]
        : PREFIX.test(lines[0])
          ? ["batches", { prefix: lines[0] }]
          : ["jobs", { source: lines[0] }];
    const typed = lines.join("\n");
    if (this.#ofSources.has(typed)) return this.#ofSources.get(typed);
    const samples = await Promise.all(voices.map(async (file) => [stem(file.name), await dataUrl(file)]));
    const body = {
      ...what,
      ...fields,
      ...(samples.length && { known_speakers: Object.fromEntries(samples) }),
    };
    this.#stopping.signal.throwIfAborted();
    this.#ofSources.set(typed, await post(path, body, this.#idempotency(body)));
    return this.#ofSources.get(typed);
  }

  async #sendFile(entry, { fields, voices }) {
    const [form, { signal }] = [new FormData(), this.#stopping];
    for (const [name, value] of Object.entries(fields))
      form.append(name, typeof value === "string" ? value : JSON.stringify(value));
    for (const file of voices) form.append(`known_speakers[${stem(file.name)}]`, file);
    form.append("file", entry.file);
    const headers = this.#idempotency([entry.id, fields, voices.map(({ name, size }) => [name, size])]);
    const onProgress = (share) => {
      entry.share = share;
      this.#onChange();
    };
    signal.throwIfAborted();
    entry.error = null;
    try {
      entry.made = await upload(isManifest(entry.file) ? "batches" : "jobs", form, {
        headers,
        signal,
        onProgress,
      });
    } catch (error) {
      // A wrong option would fail every file, so it stops the whole submission.
      if (signal.aborted || (error.param in fields && !isManifest(entry.file))) throw error;
      // A browser reports a file that it cannot read as a failure of the network.
      entry.isUnreadable = !error.status && !(await isReadable(entry.file));
      entry.error = entry.isUnreadable
        ? "It was changed or moved after it was chosen. Choose it again."
        : error.message;
    }
    this.#onChange();
  }

  #idempotency(request) {
    const text = JSON.stringify(request);
    if (!this.#keys.has(text)) this.#keys.set(text, randomId());
    return { "Idempotency-Key": this.#keys.get(text) };
  }
}

function isReadable(file) {
  return file
    .slice(0, 1)
    .arrayBuffer()
    .then(Boolean, () => false);
}

function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onloadend = () => (reader.error ? reject(reader.error) : resolve(reader.result));
    reader.readAsDataURL(file);
  });
}
