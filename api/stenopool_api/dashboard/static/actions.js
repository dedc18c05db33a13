// The buttons that cancel, retry and delete jobs and batches, and the toasts that report the result.

import { get, post, request } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { mayWrite } from "./key.js";
import { actionColumn, card, isActive, link, named, table, when } from "./parts.js";
import { counted, number, spaced } from "./words.js";

const ROW_SHIFT_MS = 1000;

let toastTimer;

export function toast(message) {
  const element = Object.assign(document.getElementById("toast"), { textContent: message, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), 8000);
}

const busyButtons = new WeakSet();

/** A button that acts once for a double click, and shows a refusal instead of throwing it. */
export function button(label, act, attributes = {}) {
  const onclick = async (event) => {
    const { currentTarget, detail } = event;
    if (detail > 1 || busyButtons.has(currentTarget)) return;
    busyButtons.add(currentTarget);
    await act(event).catch((error) => toast(error.message));
    busyButtons.delete(currentTarget);
  };
  return h("button", { type: "button", onclick, ...attributes }, label);
}

let lastClick = {};

/** In a filtered list, the next row moves under a pointer that has just acted on the row above it. */
function isMeant({ clientX, clientY, detail, timeStamp }, path) {
  const isSamePlace = detail && Math.hypot(clientX - lastClick.clientX, clientY - lastClick.clientY) < 4;
  if (isSamePlace && path !== lastClick.path && timeStamp - lastClick.timeStamp < ROW_SHIFT_MS) return false;
  return Boolean((lastClick = { clientX, clientY, timeStamp, path }));
}

/**
 * The buttons for a job or a batch. `changed` is called after an action, with true after a deletion.
 * Each action has a place of its own, so that a second click on Cancel hits nothing.
 */
export function steering(collection, thing, changed) {
  const path = `${collection}/${thing.id}`;
  const sending = (label, action) => {
    const send = async (event) => isMeant(event, path) && post(`${path}/${action}`).finally(changed);
    return button(label, send, { "data-key": action, class: "steering" });
  };
  const loss =
    collection === "jobs"
      ? ", with its transcript and upload"
      : ", with its jobs and their transcripts, apart from those that a later batch also lists";
  const retry =
    (thing.can_retry ?? ["failed", "cancelled"].includes(thing.state)) && sending("Retry", "retry");
  const gap = (name) => h("span.steering", { "data-key": name });
  if (!mayWrite()) return null;
  return isActive(thing)
    ? [sending("Cancel", "cancel"), gap("second"), gap("third")]
    : [gap("first"), retry || gap("second"), deleteButton(path, thing.name, loss, changed)];
}

/** `loss` ends the question, as in ", with its transcript". `changed` gets true after the deletion. */
export function deleteButton(path, name, loss, changed) {
  const remove = async () => {
    const question = h("p", "Delete ", named(name), `${loss}?`);
    if (await ask("Delete", question, { confirm: "Delete", dismiss: "Keep", danger: true }))
      changed(Boolean(await request(path, { method: "DELETE" })));
  };
  return button("Delete", remove, { "data-key": "delete", class: "steering danger" });
}

export function failureCard(causes, batch, changed) {
  const jobsOf = ({ code }) => link("jobs", { state: "failed", error: code, batch });
  const columns = [
    ["Cause", "code", (cause) => h("a", { href: jobsOf(cause) }, spaced(cause.code))],
    ["Jobs", "figure", (cause) => number(cause.count)],
    ["For example", "message minor", (cause) => h("span.soft", { title: cause.message }, cause.message)],
    actionColumn((cause) => mayWrite() && button("Retry", () => retryAll(cause, batch).finally(changed))),
  ];
  return causes.length > 0 && card("Failures by cause", table(columns, causes));
}

/** Retry every job with this error. Pages run from new to old, so a job that fails again is not met twice. */
async function retryAll({ code, count }, batch) {
  let [cursor, done] = [null, 0];
  do {
    const page = await get("jobs", { error: code, batch, cursor, limit: 100 });
    for (const job of page.data) {
      await post(`jobs/${job.id}/retry`);
      toast(`Queued ${number(++done)} of ${counted(count, "job")} again.`);
    }
    cursor = page.next_cursor;
  } while (cursor);
}

export function webhookCard(webhooks, changed) {
  const lastTry = ({ deliveries }) => {
    const last = deliveries.at(-1);
    return last && [`${last.error ?? `Status ${last.status}.`} Try ${deliveries.length}, `, when(last.at)];
  };
  const entry = (hook) =>
    h(
      "li",
      { "data-key": hook.id },
      h(
        "div",
        hook.type,
        " ",
        h("span.badge", { class: hook.state }, hook.state),
        h("p.soft", lastTry(hook)),
      ),
      mayWrite() && button("Redeliver", () => post(`webhooks/${hook.id}/redeliver`).then(() => changed())),
    );
  return webhooks.length > 0 && card("Webhooks", h("ul.rows", webhooks.map(entry)));
}
