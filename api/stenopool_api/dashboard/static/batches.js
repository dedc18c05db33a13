import { button, failureCard, steering, webhookCard } from "./actions.js";
import { download, get, poll } from "./api.js";
import { h, show } from "./dom.js";
import {
  actionColumn,
  badge,
  card,
  empty,
  facts,
  figure,
  jobTable,
  link,
  named,
  notice,
  pager,
  progress,
  stateFilter,
  submitLink,
  table,
  teamColumn,
  when,
} from "./parts.js";
import { moment, number, span, spaced } from "./words.js";

export function batchesPage(page) {
  const refresh = poll(page, async () => {
    const { data, next_cursor: next } = await get("batches", page.query);
    const failed = ({ counts }) => counts.failed > 0 && h("span.cause", number(counts.failed));
    const columns = [
      [
        "Name",
        "name",
        (batch) => h("a", { href: link(`batches/${batch.id}`), title: batch.name }, named(batch.name)),
      ],
      teamColumn(),
      ["State", "state", badge],
      ["Progress", "wide", progress],
      ["Jobs", "short figure minor", (batch) => number(batch.total)],
      ["Failed", "short figure minor", failed],
      ["Submitted", "figure minor", (batch) => when(batch.created_at)],
      actionColumn((batch) => steering("batches", batch, refresh)),
    ];
    const nothing = page.query.state
      ? empty(`No batch is ${page.query.state}`)
      : empty(
          "There are no batches yet",
          h("p", "A batch transcribes a whole S3 prefix, or a list of sources."),
          submitLink("Submit a prefix"),
        );
    show(
      page.main,
      h("div.heading", h("h1", "Batches"), stateFilter("batches", page.query)),
      card(null, data.length ? table(columns, data) : nothing),
      pager("batches", page.query, next),
    );
  });
}

export function batchPage(page) {
  const changed = (gone) => (gone === true ? location.replace(link("batches")) : refresh());
  const refresh = poll(page, async () => {
    const batch = await get(`batches/${page.id}`);
    const [failures, jobs, webhooks] = await Promise.all([
      get("failures", { batch: batch.id }),
      get("jobs", { batch: batch.id, limit: 10, state: batch.counts.running ? "running" : null }),
      batch.options.webhook_url ? get("webhooks", { batch: batch.id, limit: 5 }) : { data: [] },
    ]);
    const all = h("p.more", h("a", { href: link("jobs", { batch: batch.id }) }, "All its jobs"));
    document.title = `${batch.name} · Stenopool`;
    show(
      page.main,
      h(
        "div.heading",
        h("h1", named(batch.name), badge(batch)),
        h("div.buttons", steering("batches", batch, changed)),
      ),
      notice(batch),
      h("section.card.whole", progress(batch)),
      figures(batch),
      failureCard(failures.data, batch.id, refresh),
      jobs.data.length > 0 && card(batch.counts.running ? "Running now" : "Jobs", jobTable(jobs.data), all),
      h("div.pair", card("Details", details(batch)), resultCard(batch), webhookCard(webhooks.data, refresh)),
    );
  });
}

function resultCard({ id, counts, skipped }) {
  const table = (label, format) =>
    button(label, () => download(`batches/${id}/transcripts`, { format }, id, format));
  const ofTranscripts = counts.succeeded + skipped.unchanged > 0 && [
    table("Download table as Parquet", "parquet"),
    table("Download table as JSON Lines", "jsonl"),
    h("a.button", { href: link("search", { batch: id }) }, "Search its transcripts"),
  ];
  const report = button("Download report", () => download(`batches/${id}/report`, {}, id, "csv"));
  return card("Results", h("div.buttons", report, ofTranscripts));
}

function figures({ counts, skipped, total, stage, audio_hours: hours }) {
  const listed = (entries) =>
    entries
      .filter(([, count]) => count)
      .map(([name, count]) => `${number(count)} ${spaced(name)}`)
      .join(", ");
  const rest = ["running", "queued", "cancelled"].map((state) => [state, counts[state]]);
  return h(
    "div.stats",
    figure("Jobs", number(total), stage === "listing" ? "and still listing" : listed(rest)),
    figure("Succeeded", number(counts.succeeded), `${span(3600 * hours)} of audio`),
    figure("Failed", number(counts.failed), ""),
    figure(
      "Skipped",
      number(Object.values(skipped).reduce((a, b) => a + b)),
      listed(Object.entries(skipped)),
    ),
  );
}

function details({ id, model, options: { output }, selection, metadata, ...batch }) {
  return facts({
    Model: model,
    Include: selection.include.join(" "),
    Exclude: selection.exclude.join(" "),
    Export: output && `${output.prefix} as ${output.formats.join(", ")}`,
    Metadata: Object.keys(metadata).length && h("code", JSON.stringify(metadata)),
    Submitted: moment(batch.created_at),
    Ended: moment(batch.finished_at),
    Id: h("code", id),
  });
}
