// The queue of unsaved edits, each of which becomes one revision. An edit stays in localStorage until the
// server has it, and is rebased on whatever others have saved meanwhile.
//
// An entry has the `edit` and `madeAt`, the revision it was made on. A text edit also has `base`, the text before
// typing. Entries with the same `action` are undone together. An entry with no `action` is itself an undo.

import { get, post, retryOnOutage } from "../api.js";
import { counted, randomId } from "../words.js";
import { erasedWords, without } from "./erasure.js";
import { merged } from "./merge.js";
import { labelOf } from "./segments.js";

const queues = new Map(); // By job id. A queue keeps saving after its page is left.

addEventListener("beforeunload", (event) => unsavedCount() && event.preventDefault());

/** Stops all saving, and returns a sentence about any edits that wait. */
export function stopSaving() {
  const count = unsavedCount();
  for (const queue of queues.values()) queue.stop();
  queues.clear();
  return count ? `This browser keeps ${counted(count, "unsaved edit")} until the job is opened again.` : null;
}

/** Drop what the browser keeps for a job that is gone. */
export function forgetEdits(jobId) {
  for (const name of storedNames(jobId)) localStorage.removeItem(name);
}

function unsavedCount() {
  return [...queues.values()].reduce((sum, queue) => sum + queue.pending.length, 0);
}

function storedNames(jobId) {
  return Object.keys(localStorage).filter((name) => name.startsWith(`stenopool-edit/${jobId}/`));
}

function storedEntries(jobId) {
  return storedNames(jobId).map((name) => ({
    ...JSON.parse(localStorage.getItem(name)),
    name,
    isTried: true,
  }));
}

class Conflict extends Error {}

export class EditQueue {
  pending;
  refused = []; // These entries have an `error`, and wait for the user.
  isHeldUp = false; // The server cannot be reached.
  /** Called with the entry, which now has `saved`, and with the changed segments if those are known. */
  onSaved = () => {};
  #own = new Set(); // The revisions that this queue has made.
  #stopping = new AbortController();
  #saving = null;
  #timer;
  #jobId;
  #segments;
  #onChange;

  constructor(jobId, segments, onChange) {
    [this.#jobId, this.#segments, this.#onChange] = [jobId, segments, onChange];
    queues.get(jobId)?.stop();
    queues.set(jobId, this);
    this.pending = storedEntries(jobId).sort((one, other) => one.time - other.time);
    this.erase([]);
  }

  /** Take these words, and any that a draft's segment has lost to a redaction, out of every tab's drafts. */
  erase(known) {
    const entries = [...storedEntries(this.#jobId), ...this.pending, ...this.refused];
    const lost = ({ base, edit }) => erasedWords(base ?? "", this.#segments.get(edit.segment)?.text ?? "");
    const words = new Set([...known, ...entries.flatMap(lost)]);
    for (const entry of words.size ? entries : []) {
      if (entry.base) entry.base = without(words, entry.base);
      for (const name of ["text", "find", "with"].filter((name) => entry.edit[name]))
        if (entry.edit.op !== "redact")
          entry.edit = { ...entry.edit, [name]: without(words, entry.edit[name]) };
      this.#store(entry);
    }
  }

  stop() {
    this.#stopping.abort();
    clearTimeout(this.#timer);
  }

  /** Queue an edit, and save it after a delay. Until then, more typing in the same action joins it. */
  add(edit, { base, action = randomId(), delayMs = 0, madeAt = this.#segments.revision } = {}) {
    const last = this.pending.at(-1);
    const refused = base !== undefined && this.refused.find((entry) => action && entry.action === action);
    let entry = refused || (action && last?.action === action && !last.isTried && last);
    if (!entry) {
      const [name, time] = [
        `stenopool-edit/${this.#jobId}/${randomId()}`,
        Math.max(Date.now(), 1 + (last?.time ?? 0)),
      ];
      this.pending.push((entry = { name, time, base, action, madeAt }));
    }
    this.#store(Object.assign(entry, { edit, isDue: !delayMs }));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), delayMs);
    this.#onChange();
    return entry;
  }

  discard(entry) {
    localStorage.removeItem(entry.name);
    [this.pending, this.refused] = [this.pending, this.refused].map((list) =>
      list.filter((one) => one !== entry),
    );
    this.#onChange();
  }

  /** Save the pending edits now. The promise resolves when each has been saved or refused. */
  flush() {
    for (const entry of this.pending) entry.isDue = true;
    return (this.#saving ??= this.#saveAll().finally(() => (this.#saving = null)));
  }

  /** Say whether this queue made every revision after the given one. */
  isAloneSince(revision) {
    return [...this.#own].filter((own) => own > revision).length === this.#segments.revision - revision;
  }

  /** The segment as it will be once the queue is saved. A new text has no word times until then. */
  shown(segment) {
    for (const { edit, base } of this.pending) {
      if (edit.op === "rename_speaker" && labelOf(segment) === edit.speaker)
        segment = { ...segment, speaker: edit.name };
      if (edit.segment !== segment.id) continue;
      if (edit.op === "set_speaker") segment = { ...segment, speaker: edit.speaker };
      else if (edit.op === "retime") segment = { ...segment, start: edit.start, end: edit.end };
      else if (edit.op === "set_text")
        segment = { ...segment, text: merged(base, edit.text, segment.text) ?? edit.text, words: [] };
    }
    return segment;
  }

  #store({ name, time, edit, base, action, madeAt }) {
    if (edit.op === "redact" && edit.find) return; // The phrase is the secret itself.
    localStorage.setItem(name, JSON.stringify({ time, edit, base, action, madeAt }));
  }

  async #saveAll() {
    const { signal } = this.#stopping;
    while (this.pending.some(({ isDue }) => isDue) && !signal.aborted) {
      const [entry] = this.pending;
      entry.isTried = true;
      try {
        await retryOnOutage(
          signal,
          () => this.#save(entry),
          () => this.#setHeldUp(true),
        );
        if (!signal.aborted) this.discard(entry);
      } catch (error) {
        if (!signal.aborted) this.#refuse(entry, error);
      }
      this.#setHeldUp(false);
    }
  }

  #setHeldUp(isHeldUp) {
    this.isHeldUp = isHeldUp;
    this.#onChange();
  }

  /** Mark an entry as refused, together with later typing in the same action, which builds on it. */
  #refuse(entry, error) {
    for (const later of this.pending.slice(1).filter(({ action }) => action && action === entry.action)) {
      this.#store(Object.assign(entry, { edit: later.edit }));
      this.discard(later);
    }
    this.pending.shift();
    this.refused.push(Object.assign(entry, { error: error.message, isConflict: error instanceof Conflict }));
  }

  /** Save one entry. If the reply is lost, the retry is refused as stale and then finds the edit applied. */
  async #save(entry) {
    const segments = this.#segments;
    for (;;) {
      const { revision } = segments;
      const edit = await this.#fitted(entry);
      if (!edit) return;
      entry.saved = { on: revision, edit };
      try {
        this.#own.add((await post(`jobs/${this.#jobId}/edits`, { revision, edits: [edit] })).revision);
        return this.onSaved(entry, await segments.catchUp());
      } catch (error) {
        if (error.code !== "stale_revision") throw error;
        await segments.catchUp();
      }
    }
  }

  /** Return the edit rebased on the latest revision, or null if that revision already contains it. */
  async #fitted(entry) {
    const { edit, base, madeAt } = entry;
    const segment = edit.segment && this.#segments.get(edit.segment);
    if (edit.op === "set_text") {
      const text = merged(base, edit.text, segment.text);
      if (text === null) throw new Conflict("The same words were changed elsewhere.");
      return text === segment.text ? this.#alreadySaved(entry) : { ...edit, text };
    }
    if (edit.op === "set_speaker")
      return edit.speaker === labelOf(segment) ? this.#alreadySaved(entry) : edit;
    if ((!entry.saved && this.isAloneSince(madeAt)) || (edit.op === "redact" && edit.find)) return edit;
    if (await this.#isInLog(entry)) return this.#alreadySaved(entry);
    if (edit.op === "split" && segment.text !== base)
      throw new Error("The segment was changed elsewhere meanwhile, so it was not split.");
    if (edit.op === "revert" && !this.isAloneSince(madeAt))
      throw new Error("The transcript was changed elsewhere meanwhile, and that would be lost.");
    return edit;
  }

  #alreadySaved(entry) {
    if (entry.saved) this.onSaved(entry, null);
    return null;
  }

  async #isInLog({ edit, madeAt, saved }) {
    const mayHaveIt = (revision) => revision > saved?.on || !this.#own.has(revision);
    const isSame = ({ revision, edits: [logged] }) =>
      mayHaveIt(revision) && Object.entries(edit).every(([name, value]) => (logged[name] ?? null) === value);
    let cursor = madeAt;
    do {
      const page = await get(`jobs/${this.#jobId}/revisions`, { cursor, limit: 500 });
      if (page.data.some(isSame)) return this.#segments.catchUp().then(() => true);
      cursor = page.next_cursor;
    } while (cursor);
    return false;
  }
}
