import { get, poll } from "./api.js";
import { throughputChart } from "./chart.js";
import { h, show } from "./dom.js";
import { card, empty, figure, jobTable, link, named, notice, table, when, submitLink } from "./parts.js";
import { counted, number, span, speed } from "./words.js";

const RANGES = { 60: "1 hour", 360: "6 hours", 1440: "24 hours" };
const RECENT = 6;

export function overviewPage(page) {
  const minutes = page.query.minutes in RANGES ? page.query.minutes : "60";
  poll(
    page,
    async () => {
      const [tenant, backlog, latest, running] = await Promise.all([
        get("tenant"),
        get("backlog"),
        get("jobs", { limit: RECENT }),
        get("jobs", { limit: RECENT, state: "running" }),
      ]);
      const [workers, history] = tenant.admin
        ? await Promise.all([get("workers"), get("throughput", { minutes })])
        : [];
      const jobs = running.data.length ? running.data : latest.data;
      show(
        page.main,
        h("h1.unseen", "Overview"),
        jobs.length || backlog.audio_seconds
          ? [
              notice({
                waiting_for: jobs.map((job) => job.waiting_for).find((cause) => cause?.startsWith("No ")),
              }),
              figures(tenant, backlog, workers?.data),
              history && chartCard(history.data, minutes),
              jobs.length > 0 && card(running.data.length ? "Running now" : "Latest jobs", jobTable(jobs)),
            ]
          : welcome(),
        workers && workerCard(workers.data),
      );
    },
    3000,
  );
}

function figures(tenant, backlog, workers) {
  const sum = (things, name) => things.reduce((total, thing) => total + thing[name], 0);
  const [queued, running] = ["queued_jobs", "running_jobs"].map((name) => sum(backlog.models, name));
  const hours = backlog.audio_seconds / 3600;
  const waiting = backlog.models.filter((entry) => entry.audio_seconds);
  const byModel =
    waiting.length > 1 && waiting.map((entry) => `${entry.model} ${span(entry.audio_seconds)}`).join(", ");
  const drain = backlog.drain_seconds;
  // Until a worker opens a recording, only its size is known.
  const guessed = sum(backlog.models, "guessed_seconds");
  const roughly = (seconds) => `${guessed ? "≈ " : ""}${span(seconds)}`;
  const guess =
    guessed > 0 && `an estimate: ${span(guessed)} of it is guessed for files that are not yet opened`;
  return h(
    "div.stats",
    figure("Backlog", hours ? roughly(backlog.audio_seconds) : "0 h", guess || byModel || "of audio"),
    figure("Jobs", number(queued + running), `${number(running)} running, ${number(queued)} queued`),
    workers
      ? [
          figure(
            "Speed",
            speed(sum(workers, "speed")),
            `real time, on ${counted(workers.filter((w) => w.model).length, "worker")}`,
          ),
          figure(
            "Time to drain",
            drain ? roughly(drain) : "–",
            !hours
              ? "nothing waits"
              : drain
                ? `${guessed ? "an estimate, " : ""}at this speed`
                : "no speed is known yet",
          ),
        ]
      : figure("Used", `${number(tenant.audio_hours, 1)} h`, ["of audio, by ", named(tenant.name)]),
  );
}

function chartCard(history, minutes) {
  const choice = ([value, label]) =>
    h("a", { href: link("", { minutes: value }), "aria-current": value === minutes && "true" }, label);
  return h(
    "section.card",
    h(
      "div.heading",
      h("h2", "Throughput ", h("span.soft", "times real time")),
      h("nav.choices", { "aria-label": "Range" }, Object.entries(RANGES).map(choice)),
    ),
    throughputChart(history),
  );
}

function workerCard(workers) {
  const columns = [
    ["Worker", "name", (worker) => worker.id],
    ["Roles", "wide minor", (worker) => worker.roles.join(", ")],
    ["Model", "code", (worker) => worker.model],
    ["Device", "short minor", (worker) => worker.device],
    [
      "Speed",
      "short figure",
      (worker) => worker.model && (worker.speed ? speed(worker.speed) : h("span.soft", "–")),
    ],
    ["Last seen", "figure minor", (worker) => when(worker.seen_at)],
  ];
  const none = h("p.soft", "None is alive. Start one with ", h("code", "stenopool worker"), ".");
  return card("Workers", workers.length ? table(columns, workers) : none);
}

function welcome() {
  return card(
    null,
    empty(
      "Nothing has been transcribed yet",
      h("p", "Drop in a recording, or point at a bucket. The transcript appears while the job runs."),
      submitLink("Submit a recording"),
      h(
        "p.soft",
        "Or, in a terminal: ",
        h("code", `stenopool transcribe talk.mp3 --server ${location.origin}`),
      ),
    ),
  );
}
