// The page that searches all of a team's transcripts. Its address holds the whole query.

import { get, retryOnOutage } from "./api.js";
import { h, show } from "./dom.js";
import { folded, splitWords } from "./matching.js";
import { card, empty, link, named, pager } from "./parts.js";
import { clock } from "./words.js";

export function searchPage(page) {
  const { query } = page;
  const results = h("div.stack", { "aria-live": "polite" });
  const field = (label, name, more) => h("label", label, h("input", { name, value: query[name], ...more }));
  const onsubmit = (event) => {
    event.preventDefault();
    const address = link("search", Object.fromEntries(new FormData(form)));
    if (address === location.hash) find();
    else location.assign(address);
  };
  const form = h(
    "form.card.search",
    { onsubmit, role: "search" },
    field("Words", "q", { type: "search", dir: "auto", maxlength: 256, required: true }),
    field("Speaker", "speaker", { dir: "auto", placeholder: "Anyone" }),
    field("Submitted from", "from", { type: "date" }),
    field("Up to", "to", { type: "date" }),
    query.batch &&
      h(
        "label.check",
        h("input", { type: "checkbox", name: "batch", value: query.batch, checked: true }),
        "One batch",
      ),
    h("button.primary", "Search"),
  );
  const find = () => {
    show(results, h("p.soft", "Searching…"));
    retryOnOutage(page.signal, () => get("search", parameters(query))).then(
      (found) => found && show(results, hitCards(found, query), pager("search", query, found.next_cursor)),
      (error) => show(results, h("p.notice.failed", error.message)),
    );
  };
  page.main.append(h("h1", "Search"), form, results);
  if (query.q) return find();
  form.elements.q.focus();
  show(
    results,
    h("p.soft", 'A hit has all the words. Put a "whole phrase" in quotes, and end a beginning with *.'),
  );
}

/** Build the API's query. `from` and `to` are days in the user's time zone, and both are included. */
function parameters({ q, speaker, batch, cursor, from, to }) {
  const moment = (day, time) => day && new Date(`${day}T${time}`).toJSON();
  const period = { created_after: moment(from, "00:00"), created_before: moment(to, "24:00") };
  return { q, speaker: speaker?.trim(), batch, cursor, ...period };
}

function hitCards({ data, next_cursor: next, complete }, query) {
  const row = (hit) =>
    h(
      "li",
      h(
        "a.found",
        { href: link(`jobs/${hit.job_id}`, { t: String(hit.start), segment: hit.segment_id }) },
        h("span.time", clock(hit.start)),
        hit.speaker && h("bdi.speaker", hit.speaker),
        h("span.said", { dir: "auto" }, marked(hit.text, query.q)),
      ),
    );
  const title = ([hit]) => h("a", { href: link(`jobs/${hit.job_id}`) }, named(hit.name));
  const nothing = next
    ? "Nothing was found yet. Older transcripts are on the next page."
    : "Nothing was found";
  return [
    !complete && h("p.notice", "Some transcripts are still being indexed, so there may be more."),
    !data.length && card(null, empty(nothing)),
    [...Map.groupBy(data, (hit) => hit.job_id).values()].map((hits) =>
      card(title(hits), h("ul", hits.map(row))),
    ),
  ];
}

function marked(text, query) {
  const terms = query.split(/\s+/).flatMap((typed) => {
    const parts = folded(typed).split(" ").filter(Boolean);
    return parts.map((part) => ({ part, isBeginning: typed.includes("*") }));
  });
  const fits = (own) =>
    terms.some(({ part, isBeginning }) => (isBeginning ? own.startsWith(part) : own === part));
  return splitWords(text).map((word) =>
    folded(word).split(" ").some(fits) ? [word.match(/^\s*/)[0], h("mark", word.trimStart())] : word,
  );
}
