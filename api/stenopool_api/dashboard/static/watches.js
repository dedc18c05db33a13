// The page that lists the watches, with what their latest looks found.

import { deleteButton } from "./actions.js";
import { get, poll } from "./api.js";
import { h, show } from "./dom.js";
import { mayWrite } from "./key.js";
import {
  actionColumn,
  card,
  empty,
  link,
  named,
  pager,
  submitLink,
  table,
  teamColumn,
  when,
} from "./parts.js";
import { number, span } from "./words.js";

export function watchesPage(page) {
  const refresh = poll(page, async () => {
    const { data, next_cursor: next } = await get("watches", page.query);
    const batches = ({ id }, label, state) => h("a", { href: link("batches", { watch: id, state }) }, label);
    const loss = ", and look there no more. Its batches stay";
    const columns = [
      ["Prefix", "name", (watch) => batches(watch, named(watch.prefix))],
      teamColumn(),
      ["Every", "short figure minor", (watch) => span(watch.every_seconds)],
      ["Last look", "figure", (watch) => (watch.last_looked_at ? when(watch.last_looked_at) : "Not yet")],
      ["Recordings", "figure minor", (watch) => number(watch.recordings)],
      [
        "Failures",
        "figure minor",
        (watch) => watch.failed_batches > 0 && batches(watch, number(watch.failed_batches), "failed"),
      ],
      mayWrite() && actionColumn((watch) => deleteButton(`watches/${watch.id}`, watch.prefix, loss, refresh)),
    ];
    const create = submitLink("Watch a prefix", { watch: "new" });
    const nothing = empty(
      "There are no watches yet",
      h("p", "A watch transcribes whatever arrives under an S3 prefix."),
      create,
    );
    const failure = ({ prefix, error }) => error && h("p.notice.failed", named(prefix), `: ${error.message}`);
    show(
      page.main,
      h("div.heading", h("h1", "Watches"), data.length > 0 && create),
      data.map(failure),
      card(null, data.length ? table(columns, data) : nothing),
      pager("watches", page.query, next),
    );
  });
}
