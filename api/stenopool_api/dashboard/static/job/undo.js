// Undoing this tab's edits, latest first, without undoing anyone else's.

import { splitWords } from "../matching.js";
import { labelOf } from "./segments.js";

export class Undo {
  #steps = []; // A step has its `action`, the revision it was saved `on`, its `edit` and its `changes`.
  #queue;

  constructor(queue) {
    this.#queue = queue;
  }

  get isPossible() {
    return this.#steps.length > 0 || this.#queue.pending.some(({ action }) => action);
  }

  /** After a redaction, undoing an earlier step would type the erased words again. */
  forget() {
    this.#steps = [];
  }

  record({ action, saved }, changes) {
    if (saved.edit.op === "redact") return this.forget();
    if (!action) return;
    if (this.#steps.at(-1)?.action !== action) this.#steps.push({ action, ...saved, changes: new Map() });
    const own = this.#steps.at(-1).changes;
    for (const { old, fresh } of changes ?? []) own.set(fresh.id, { old, ...own.get(fresh.id), fresh });
  }

  async run() {
    const queue = this.#queue;
    const waiting = queue.pending.at(-1);
    if (queue.isHeldUp && waiting?.action && !waiting.isTried) return queue.discard(waiting);
    await queue.flush();
    if (!this.#steps.length) throw new Error("There is nothing to undo. History has the earlier revisions.");
    const { on, edit, changes } = this.#steps.pop();
    // A revert brings back the word times too, but it would take other people's edits with it.
    if (queue.isAloneSince(on)) return void queue.add({ op: "revert", revision: on }, { action: null });
    const inverse = inverseOf(edit, [...changes.values()]);
    if (!inverse.length)
      throw new Error(
        "This cannot be undone alone, as the transcript was also changed elsewhere. See History.",
      );
    for (const { base, ...one } of inverse) queue.add(one, { action: null, base });
  }
}

function inverseOf(edit, changes) {
  const { old, fresh } = changes.find(({ fresh }) => fresh.id === edit.segment) ?? {};
  if (edit.op === "split") return [{ op: "join", segment: edit.segment }];
  if (edit.op === "join" && old) {
    const word = old.words.length || splitWords(old.text).length;
    return [{ op: "split", segment: edit.segment, word, base: fresh.text }];
  }
  // The segment itself makes room first, and its neighbours then take theirs back.
  const isOwn = ({ old, fresh }) => !old || fresh.id === edit.segment;
  return changes.toSorted((a, b) => isOwn(b) - isOwn(a)).flatMap(({ old, fresh }) => restoring(old, fresh));
}

function restoring(old, fresh) {
  const [segment, text] = [fresh.id, old?.text ?? ""];
  const isMoved = text && text === fresh.text && (old.start !== fresh.start || old.end !== fresh.end);
  const speaker = old && labelOf(old);
  return [
    text !== fresh.text && { op: "set_text", segment, text, base: fresh.text },
    isMoved && { op: "retime", segment, start: old.start, end: old.end },
    speaker && speaker !== labelOf(fresh) && { op: "set_speaker", segment, speaker },
  ].filter(Boolean);
}
