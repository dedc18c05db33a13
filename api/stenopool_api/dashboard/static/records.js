// The pages for a team's usage and for its audit trail.

import { button } from "./actions.js";
import { download, get, retryOnOutage } from "./api.js";
import { h, show } from "./dom.js";
import { key } from "./key.js";
import { card, empty, figure, link, named, pager, table, teamColumn } from "./parts.js";
import { dayBounds, moment, number, span } from "./words.js";

export function usagePage(page) {
  const month = page.query.month ?? new Date().toISOString().slice(0, 7);
  const [year, place] = month.split("-").map(Number);
  const day = (months, date) => new Date(Date.UTC(year, place - 1 + months, date));
  const days = { from: `${month}-01`, to: day(1, 0).toISOString().slice(0, 10) };
  const other = (months, label) =>
    h("a.button", { href: link("usage", { month: day(months, 1).toISOString().slice(0, 7) }) }, label);
  const name = day(0, 1).toLocaleDateString("en", { month: "long", year: "numeric", timeZone: "UTC" });
  const save = () => download("usage", { ...days, format: "csv" }, `usage-${month}`, "csv");
  const steps = h("div.buttons", other(-1, "Earlier"), other(1, "Later"), button("Download CSV", save));
  load(page, h("div.heading", h("h1", `Usage in ${name}`), steps), "usage", days, ({ data }) => {
    const total = (field) => data.reduce((sum, row) => sum + row[field], 0);
    const limit = key.tenant.limits?.audio_hours_per_month;
    const columns = [
      ["Day", "", (row) => row.day],
      teamColumn(),
      ["Model", "minor", (row) => row.model],
      ["Jobs", "short figure", (row) => number(row.jobs)],
      ["Audio", "short figure", (row) => span(row.audio_seconds)],
    ];
    return [
      h(
        "div.stats",
        figure("Audio", span(total("audio_seconds")), limit ? `of ${number(limit, 1)} h allowed` : ""),
        figure("Jobs", number(total("jobs")), "by the UTC day on which each ended"),
      ),
      card(null, data.length ? table(columns, data) : empty("No job ended in this month")),
    ];
  });
}

export function auditPage(page) {
  const { query } = page;
  const field = (label, name, more) =>
    h("label", label, h("input", { name, value: query[name], autocomplete: "off", ...more }));
  const onsubmit = (event) => {
    event.preventDefault();
    location.assign(link("audit", Object.fromEntries(new FormData(event.target))));
  };
  const filters = h(
    "form.card.search",
    { onsubmit },
    field("Who", "actor", { placeholder: "A person, or a key's id" }),
    field("Job", "job", { placeholder: "job_…" }),
    field("From", "from", { type: "date" }),
    field("Up to", "to", { type: "date" }),
    h("button.primary", "Filter"),
  );
  const [after, before] = dayBounds(query);
  const wanted = { actor: query.actor?.trim(), job: query.job?.trim(), cursor: query.cursor, after, before };
  const only = (name, value) =>
    h("a", { href: link("audit", { [name]: value }), title: value }, named(value));
  const columns = [
    ["Time", "moment", (entry) => moment(entry.time)],
    ["Who", "", (entry) => only("actor", entry.actor)],
    teamColumn(),
    ["Action", "action", (entry) => entry.action],
    ["Of", "minor", (entry) => (entry.job ? only("job", entry.job) : entry.target)],
    ["Address", "address minor", (entry) => entry.address],
  ];
  load(page, [h("h1", "Audit trail"), filters], "audit", wanted, ({ data, next_cursor: next }) => [
    card(null, data.length ? table(columns, data) : empty("There are no such entries")),
    pager("audit", query, next),
  ]);
}

function load(page, head, path, query, draw) {
  const results = h("div.stack");
  page.main.append(...[head].flat(), results);
  retryOnOutage(page.signal, () => get(path, query)).then(
    (found) => found && show(results, draw(found)),
    (error) => show(results, h("p.notice.failed", error.message)),
  );
}
