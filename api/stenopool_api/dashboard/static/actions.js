// Steering jobs and batches, and telling what came of it.

import { get, post, request } from "./api.js";
import { h } from "./dom.js";
import { card, isActive, link, named, table, when } from "./parts.js";
import { counted, number, spaced } from "./words.js";

let toastTimer;

export function toast(message) {
  const element = Object.assign(document.getElementById("toast"), { textContent: message, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), 8000);
}

/** A button that shows a refusal instead of throwing it. */
export function button(label, act, attributes = {}) {
  const onclick = () => act().catch((error) => toast(error.message));
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** The buttons that fit this job or batch. `changed` is called after one, with true if it is gone. */
export function steering(collection, thing, changed) {
  const path = `${collection}/${thing.id}`;
  const send = (action) => async () => changed(!(await post(`${path}/${action}`)));
  const remove = async () => {
    const loss = collection === "jobs" ? "its transcript and upload" : "all its jobs and their transcripts";
    if (await confirmed(["Delete ", named(thing.name), `, with ${loss}?`]))
      changed(Boolean(await request(path, { method: "DELETE" })));
  };
  const failures = thing.state !== "cancelled" && thing.counts?.failed > 0;
  return [
    isActive(thing) && button("Cancel", send("cancel")),
    (failures || ["failed", "cancelled"].includes(thing.state)) &&
      thing.error?.code !== "no_recordings" &&
      button(failures ? "Retry failures" : "Retry", send("retry")),
    !isActive(thing) && button("Delete", remove, { class: "danger" }),
  ];
}

function confirmed(question) {
  return new Promise((resolve) => {
    const answer = (value) => () => dialog.close(value);
    const buttons = [
      h("button", { onclick: answer(""), autofocus: true }, "Keep"),
      h("button.danger", { onclick: answer("yes") }, "Delete"),
    ];
    const dialog = h("dialog", { "aria-label": "Delete" }, h("p", question), h("div.buttons", buttons));
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    document.body.append(dialog);
    dialog.showModal();
  });
}

export function failureCard(causes, batch, changed) {
  const jobsOf = ({ code }) => link("jobs", { state: "failed", error: code, batch });
  const columns = [
    ["Cause", "code", (cause) => h("a", { href: jobsOf(cause) }, spaced(cause.code))],
    ["Jobs", "figure", (cause) => number(cause.count)],
    ["For example", "message minor", (cause) => h("span.soft", { title: cause.message }, cause.message)],
    [
      h("span.unseen", "Actions"),
      "actions",
      (cause) => button("Retry", () => retryAll(cause, batch).finally(changed)),
    ],
  ];
  return causes.length > 0 && card("Failures by cause", table(columns, causes));
}

/** Pages run from new to old, so a job that fails again is not met twice. */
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
      button("Redeliver", () => post(`webhooks/${hook.id}/redeliver`).then(() => changed())),
    );
  return webhooks.length > 0 && card("Webhooks", h("ul.rows", webhooks.map(entry)));
}
