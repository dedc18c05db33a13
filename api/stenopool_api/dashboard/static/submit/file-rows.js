// The list of chosen files. A manifest also shows what each of its columns will mean.

import { h } from "../dom.js";
import { nameOf } from "../file-names.js";
import { link, named } from "../parts.js";
import { bytes, counted, spaced } from "../words.js";

const MOST_ROWS = 50;
const MEANINGS = "source metadata language speakers redact redact_terms start end vocabulary script".split(
  " ",
);

export function placeOf(made) {
  if ("every_seconds" in made[0]) return link("watches");
  const collection = made.every((thing) => "total" in thing) ? "batches" : "jobs";
  return link(made.length === 1 ? `${collection}/${made[0].id}` : collection);
}

/** Of a long list, only the files that need attention and the next ones are drawn. */
export function fileRows(submission) {
  const { entries, isSending } = submission;
  const isLong = entries.length > MOST_ROWS;
  const rank = ({ error, preview, made }) => (error || preview ? 0 : made ? 2 : 1);
  const shown = isLong ? entries.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_ROWS) : entries;
  const queued = entries.filter(({ made }) => made).length;
  return [
    isLong &&
      h(
        "li",
        h(
          "div",
          h("strong", counted(entries.length, "file")),
          queued > 0 && `, of which ${queued} are queued`,
        ),
        !isSending && h("button.quiet", { type: "button", onclick: () => submission.clear() }, "Remove all"),
      ),
    shown.map((entry) => fileRow(entry, submission)),
    isLong && h("li.soft", `and ${counted(entries.length - MOST_ROWS, "more file")}`),
  ];
}

function fileRow(entry, submission) {
  const { file, share, made, error, preview } = entry;
  const removal = { type: "button", onclick: () => submission.remove(entry) };
  const state = made
    ? h("a", { href: placeOf([made]) }, "Queued")
    : submission.isSending
      ? h("progress", { value: share ?? 0, max: 1, "aria-label": "Upload" })
      : h("button.quiet", { ...removal, "aria-label": `Remove ${nameOf(file)}` }, "Remove");
  const cause = error ?? (!made && preview?.error);
  return h(
    "li",
    { "data-key": entry.id },
    h(
      "div",
      named(nameOf(file)),
      " ",
      h("span.soft", bytes(file.size), preview?.rows > 0 && ` · ${counted(preview.rows, "recording")}`),
      preview && !made && h("div.columns", Object.entries(preview.columns).map(column)),
      cause && h("p.cause", cause),
    ),
    state,
  );

  function column([heading, meaning]) {
    const onchange = ({ target }) => {
      entry.columns[heading] = target.value;
      submission.preview(entry);
    };
    const option = (value) =>
      h("option", { value, selected: value === meaning, disabled: !value }, spaced(value ?? "Choose…"));
    const choices = [...new Set([null, ...MEANINGS, meaning])].map(option);
    return h("label", named(heading), h("select", { onchange }, choices));
  }
}
