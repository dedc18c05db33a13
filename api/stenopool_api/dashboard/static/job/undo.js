// Undoing this tab's edits, latest first, without undoing anyone else's.

import { labelOf } from "./segments.js";

export class Undo {
  #steps = []; // A step has its `action`, the revision it was saved `on`, its `edit` and the `old` segment.
  #queue;

  constructor(queue) {
    this.#queue = queue;
  }

  get isPossible() {
    return this.#steps.length > 0 || this.#queue.pending.some(({ action }) => action);
  }

  record({ action, saved }) {
    const last = this.#steps.at(-1);
    if (saved.edit.op === "redact")
      this.#steps = []; // After a redaction, undoing earlier steps would restore the erased words.
    else if (action && last?.action === action) last.edit = saved.edit;
    else if (action) this.#steps.push({ action, ...saved });
  }

  async run() {
    const queue = this.#queue;
    const waiting = queue.pending.at(-1);
    if (queue.isHeldUp && waiting?.action && !waiting.isTried) return queue.discard(waiting);
    await queue.flush();
    if (!this.#steps.length) throw new Error("There is nothing to undo. History has the earlier revisions.");
    const { on, edit, old } = this.#steps.pop();
    // A revert brings back the word times too, but it would take other people's edits with it.
    if (queue.isAloneSince(on)) queue.add({ op: "revert", revision: on }, { action: null });
    else if (edit.op === "set_text")
      queue.add({ ...edit, text: old.text }, { action: null, base: edit.text });
    else if (old && labelOf(old)) queue.add({ ...edit, speaker: labelOf(old) }, { action: null });
    else
      throw new Error(
        "This cannot be undone alone, as the transcript was also changed elsewhere. See History.",
      );
  }
}
