// Sending files and sources, so that trying again never submits one twice.

import { post, upload } from "../api.js";
import { isManifest, nameOf, stem } from "../file-names.js";
import { randomId } from "../words.js";

const PREFIX = /^s3:\/\/[^/]+(\/|\/.*\/)?$/i;

export class Submission {
  entries = []; // An entry has a `file` and an `id`, and later its `share`, `made`, `sentWith` or `error`.
  isSending = false;
  #keys = new Map(); // A request that is repeated keeps its idempotency key.
  #stopping = new AbortController();
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get isStopped() {
    return this.#stopping.signal.aborted;
  }

  /** A file that is chosen again takes the place of one that was refused, or of a manifest that waits. */
  add(files) {
    const isReplaceable = ({ error, made, file }) => error || (!made && isManifest(file));
    const earlier = new Map(this.entries.filter(isReplaceable).map((entry) => [nameOf(entry.file), entry]));
    for (const file of files) {
      const entry = earlier.get(nameOf(file)) ?? this.entries[this.entries.push({}) - 1];
      earlier.delete(nameOf(file));
      Object.assign(entry, { file, id: randomId(), error: null, columns: {}, preview: null });
      if (isManifest(file)) this.preview(entry);
    }
    this.#onChange();
  }

  /** Ask the server what a manifest's columns mean, given those that the user has set. */
  async preview(entry) {
    const asking = (entry.asking = upload("batches/preview", formOf(entry)));
    const preview = await asking.catch(({ message }) => ({ columns: {}, error: message }));
    if (entry.asking === asking) Object.assign(entry, { preview, error: null });
    this.#onChange();
  }

  remove(entry) {
    this.entries.splice(this.entries.indexOf(entry), 1);
    this.#onChange();
  }

  clear() {
    this.entries.length = 0;
    this.#onChange();
  }

  /** Stop sending, and return how many files were still to be sent. */
  stop() {
    this.#stopping.abort();
    return this.isSending ? this.entries.filter(({ made }) => !made).length : 0;
  }

  /** Resolves to the jobs and batches that were made. */
  async send(sources, options, everySeconds) {
    const lines = sources.split("\n").flatMap((line) => line.trim() || []);
    if (!this.entries.length && !lines.length) throw new Error("Choose a file or give a source.");
    if (everySeconds && (this.entries.length || lines.length > 1 || !PREFIX.test(lines[0])))
      throw new Error("A watch takes one prefix that ends in a slash, and no files.");
    const sending = new AbortController();
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: sending.signal });
    this.isSending = true;
    this.#onChange();
    try {
      const made = lines.length ? [await this.#sendSources(lines, options, everySeconds)] : [];
      // Iterate over the live list, since more files may be dropped in meanwhile.
      // A file that an earlier try has sent with other options is sent again, with those that are shown.
      for (const entry of this.entries)
        if (!entry.made || entry.sentWith !== described(options, entry)) await this.#sendFile(entry, options);
      const refused = this.entries.find(({ error }) => error);
      if (refused) throw new Error(`${nameOf(refused.file)} was not taken. ${refused.error}`);
      return [...made, ...this.entries.map((entry) => entry.made)];
    } finally {
      sending.abort();
      this.isSending = false;
    }
  }

  async #sendSources(lines, { fields, voices }, everySeconds) {
    const [path, what] = everySeconds
      ? ["watches", { prefix: lines[0], every_seconds: everySeconds }]
      : lines.length > 1
        ? ["batches", { sources: lines }]
        : PREFIX.test(lines[0])
          ? ["batches", { prefix: lines[0] }]
          : ["jobs", { source: lines[0] }];
    if (fields.script instanceof File)
      throw new Error("A script's file goes with an uploaded recording. For a source, paste its text.");
    const samples = await Promise.all(voices.map(async (file) => [stem(file.name), await dataUrl(file)]));
    const body = {
      ...what,
      ...fields,
      ...(samples.length && { known_speakers: Object.fromEntries(samples) }),
    };
    this.#stopping.signal.throwIfAborted();
    return post(path, body, this.#idempotency(body));
  }

  async #sendFile(entry, { fields, voices }) {
    const [form, { signal }] = [formOf(entry), this.#stopping];
    for (const [name, value] of Object.entries(fields))
      form.append(name, typeof value === "string" || value instanceof File ? value : JSON.stringify(value));
    for (const file of voices) form.append(`known_speakers[${stem(file.name)}]`, file);
    Object.assign(entry, { made: null, sentWith: described({ fields, voices }, entry) });
    const headers = this.#idempotency([entry.id, entry.sentWith]);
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
      const isUnreadable = !error.status && !(await isReadable(entry.file));
      entry.error = isUnreadable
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

function formOf({ file, columns }) {
  const form = new FormData();
  for (const pair of Object.entries(columns)) form.append("column", pair.join("="));
  if (file.pathInFolder) form.append("name", file.pathInFolder);
  form.append("file", file);
  return form;
}

function described({ fields, voices }, { columns }) {
  const named = (_, value) => (value instanceof File ? [value.name, value.size, value.lastModified] : value);
  return JSON.stringify([fields, voices, columns], named);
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
