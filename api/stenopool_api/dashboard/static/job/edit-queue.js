// The queue of unsaved edits, each of which becomes one revision. An edit stays in localStorage until the
// server has it, and is rebased on whatever others have saved meanwhile.
//
// An entry has the `edit` and `madeAt`, the revision it was made on. A text edit also has `base`, the text before
// typing. Entries with the same `action` are undone together. An entry with no `action` is itself an undo.

import { get, post, retryOnOutage } from "../api.js";
import { counted, randomId } from "../words.js";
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

class Conflict extends Error {}

export class EditQueue {
  pending;
  refused = []; // These entries have an `error`, and wait for the user.
  isHeldUp = false; // The server cannot be reached.
  /** Called with the entry, which now has `saved`, and with the number of changed texts if that is known. */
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
    this.pending = storedNames(jobId)
      .map((name) => ({ ...JSON.parse(localStorage.getItem(name)), name, isTried: true }))
      .sort((one, other) => one.time - other.time);
  }

  stop() {
    this.#stopping.abort();
    clearTimeout(this.#timer);
  }

  /** Queue an edit, and save it after a delay. Until then, more typing in the same action joins it. */
  add(edit, { base, action = randomId(), delayMs = 0 } = {}) {
    const last = this.pending.at(-1);
    const refused = base !== undefined && this.refused.find((entry) => action && entry.action === action);
    let entry = refused || (action && last?.action === action && !last.isTried && last);
    if (!entry) {
      const [name, time] = [
        `stenopool-edit/${this.#jobId}/${randomId()}`,
        Math.max(Date.now(), 1 + (last?.time ?? 0)),
      ];
      this.pending.push((entry = { name, time, base, action, madeAt: this.#segments.revision }));
    }
    this.#store(Object.assign(entry, { edit, isDue: !delayMs }));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), delayMs);
    this.#onChange();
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
      else segment = { ...segment, text: merged(base, edit.text, segment.text) ?? edit.text, words: [] };
    }
    return segment;
  }

  #store({ name, time, edit, base, action, madeAt }) {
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
      entry.saved = { on: revision, old: edit.segment && segments.get(edit.segment), edit };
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
    if (!entry.saved && this.isAloneSince(madeAt)) return edit;
    if (await this.#isInLog(entry)) return this.#alreadySaved(entry);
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
      mayHaveIt(revision) && Object.entries(edit).every(([name, value]) => logged[name] === value);
    let cursor = madeAt;
    do {
      const page = await get(`jobs/${this.#jobId}/revisions`, { cursor, limit: 500 });
      if (page.data.some(isSame)) return this.#segments.catchUp().then(() => true);
      cursor = page.next_cursor;
    } while (cursor);
    return false;
  }
}
