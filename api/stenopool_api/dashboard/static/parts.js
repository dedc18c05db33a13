// Components that several pages share.

import { h } from "./dom.js";
import { mayWrite, seesAllTeams } from "./key.js";
import { ago, clock, counted, moment, percent, span, spaced } from "./words.js";

export const STATES = ["queued", "running", "succeeded", "failed", "cancelled"];
export const isActive = ({ state }) => state === "queued" || state === "running";

/** An address within the dashboard. */
export function link(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `#/${path}${search.size ? `?${search}` : ""}`;
}

export function badge({ state, stage }) {
  const notable = state === "running" && !["transcribing", "finished"].includes(stage);
  return h("span.badge", { class: state }, notable ? stage : state);
}

export function progress(thing) {
  const eta = isActive(thing) && thing.eta_seconds ? ` · ${span(thing.eta_seconds)} left` : "";
  return h(
    "span.progress",
    h("progress", { value: thing.progress, max: 1, class: thing.state, "aria-label": "Progress" }),
    h("span", percent(thing.progress), eta),
  );
}

export function when(iso) {
  return h("time", { datetime: iso, title: moment(iso) }, ago(iso));
}

/** Wrap text from users, which may run from right to left. */
export function named(text) {
  return h("bdi", text);
}

/** `columns` holds a heading, a class and a function for each. The class `minor` is hidden on a phone. */
export function table(columns, things) {
  columns = columns.filter(Boolean);
  const cells = (thing) => columns.map(([, kind, cell]) => h("td", { class: kind }, cell(thing)));
  return h(
    "table",
    { class: columns.some(([, kind]) => kind === "state") && "of-work" },
    h(
      "thead",
      h(
        "tr",
        columns.map(([heading, kind]) => h("th", { class: kind, scope: "col" }, heading)),
      ),
    ),
    h(
      "tbody",
      things.map((thing) => h("tr", { "data-key": thing.id ?? thing.code }, cells(thing))),
    ),
  );
}

export function teamColumn() {
  return seesAllTeams() && ["Team", "team", ({ tenant }) => named(tenant)];
}

export function actionColumn(cell) {
  return [h("span.unseen", "Actions"), "actions", cell];
}

export function jobTable(jobs, actions) {
  const outcome = (job) =>
    job.error ? h("span.cause", { title: job.error.message }, spaced(job.error.code)) : null;
  const doubts = (job) =>
    job.state === "succeeded" &&
    h("span.soft", job.warnings.length ? counted(job.warnings.length, "warning") : "");
  const columns = [
    [
      "Name",
      "name",
      (job) => h("a", { href: link(`jobs/${job.id}`), title: job.source ?? job.name }, named(job.name)),
    ],
    teamColumn(),
    ["State", "state", badge],
    ["Progress", "wide", (job) => outcome(job) ?? (doubts(job) || (job.state !== "queued" && progress(job)))],
    ["Audio", "figure minor", (job) => job.duration !== null && clock(job.duration)],
    ["Submitted", "figure minor", (job) => when(job.created_at)],
  ];
  return table([...columns, actions && actionColumn(actions)], jobs);
}

export function card(title, ...content) {
  return h("section.card", title && h("h2", title), content);
}

export function empty(title, ...content) {
  return h("div.empty", h("h2", title), content);
}

/** The way to the submit page, for those who may use it. */
export function submitLink(label, query) {
  return mayWrite() && h("a.button.primary", { href: link("submit", query) }, label);
}

export function facts(pairs) {
  const told = Object.entries(pairs).filter(([, value]) => value);
  return h(
    "dl.facts",
    told.map(([label, value]) => [h("dt", label), h("dd", value)]),
  );
}

export function figure(label, value, note) {
  return h("div.stat", h("span.soft", label), h("strong", value), h("span.soft", note));
}

/** Return the notice that says why a job or a batch has failed or is waiting. */
export function notice({ error, waiting_for: cause }) {
  if (error)
    return h(
      "p.notice.failed",
      error.code !== "jobs_failed" && h("strong", spaced(error.code), ". "),
      error.message,
    );
  return cause && cause !== "Its turn." && h("p.notice", h("strong", "Waiting. "), cause);
}

export function stateFilter(path, query) {
  const choice = (state) =>
    h(
      "a",
      {
        href: link(path, { ...query, state, cursor: null, error: null }),
        "aria-current": (query.state ?? "") === state && "true",
      },
      state || "all",
    );
  return h("nav.choices", { "aria-label": "State" }, ["", ...STATES].map(choice));
}

export function pager(path, query, next) {
  const to = (cursor, label) => h("a.button", { href: link(path, { ...query, cursor }) }, label);
  return (
    (query.cursor || next) &&
    h("nav.pager", { "aria-label": "Paging" }, query.cursor && to(null, "Newest"), next && to(next, "Older"))
  );
}
