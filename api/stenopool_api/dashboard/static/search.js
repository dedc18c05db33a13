// The page that searches all of a team's transcripts. Its address holds the whole query.

import { get, retryOnOutage } from "./api.js";
import { h, show } from "./dom.js";
import { matchesIn } from "./matching.js";
import { card, empty, link, named, pager } from "./parts.js";
import { clock, dayBounds } from "./words.js";

export function searchPage(page) {
  const { query } = page;
  const results = h("div.stack", { "aria-live": "polite" });
  const field = (label, name, more) =>
    h("label", label, h("input", { name, value: query[name], autocomplete: "off", ...more }));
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
    field("Language", "language", { placeholder: "Any" }),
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
    h(
      "p.soft",
      'A hit has all the words. Put a "whole phrase" in quotes, end a beginning with *, join choices with OR, and put - before a word to leave out.',
    ),
  );
}

function parameters({ q, speaker, language, batch, cursor, ...days }) {
  const [after, before] = dayBounds(days);
  const narrowing = { speaker: speaker?.trim(), language: language?.trim(), batch };
  return { q, cursor, ...narrowing, created_after: after, created_before: before };
}

function hitCards({ data, next_cursor: next, complete }, query) {
  const row = (hit) =>
    h(
      "li",
      h(
        "a.found",
        { href: link(`jobs/${hit.job_id}`, { t: String(hit.start), segment: hit.segment_id, q: query.q }) },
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
    !data.length && card(null, empty(nothing, hints(query))),
    [...Map.groupBy(data, (hit) => hit.job_id).values()].map((hits) =>
      card(title(hits), h("ul", hits.map(row))),
    ),
  ];
}

function marked(text, query) {
  const parts = [];
  let reached = 0;
  for (const [start, end] of matchesIn(text, query)) {
    if (end <= reached) continue;
    parts.push(
      text.slice(reached, Math.max(start, reached)),
      h("mark", text.slice(Math.max(start, reached), end)),
    );
    reached = end;
  }
  return [parts, text.slice(reached)];
}

/** Say what a search never covers, since that is the likeliest cause of finding nothing. */
function hints({ speaker }) {
  return [
    h(
      "p.soft",
      "Only jobs that have succeeded are searched. In a cancelled or running one, open it and use Find.",
    ),
    Boolean(speaker) && h("p.soft", "A speaker is found by the whole name that the transcript shows."),
  ];
}
