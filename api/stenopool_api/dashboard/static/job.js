import { button, steering, webhookCard } from "./actions.js";
import { download, follow, get, poll } from "./api.js";
import { h, show } from "./dom.js";
import { badge, card, facts, isActive, link, named, notice, progress } from "./parts.js";
import { Player } from "./player.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";
import { clock, language, moment, spaced } from "./words.js";

const FORMATS = {
  text: "txt",
  docx: "docx",
  srt: "srt",
  vtt: "vtt",
  tsv: "tsv",
  json: "json",
  verbose_json: "verbose.json",
};
const LABELS = { text: "Text", docx: "Word", verbose_json: "Verbose" };
const DRAW_MS = 150;

export function jobPage(page) {
  const player = new Player(page.id, page.signal);
  const seek = (seconds) => {
    player.seek(seconds);
    transcript.reveal(seconds);
  };
  const [timeline, transcript] = [new Timeline(seek), new Transcript((seconds) => player.seek(seconds))];
  const [head, aside] = [h("div.stack"), h("div.stack.about")];
  const state = {
    job: null,
    attempts: [],
    webhooks: [],
    place: {},
    following: false,
    followed: null,
    drawing: null,
  };
  player.onTime = (seconds) => {
    timeline.mark(seconds);
    transcript.mark(seconds);
  };

  const changed = (gone) => (gone === true ? location.replace(link("jobs")) : refresh());
  const draw = () => {
    const { job, attempts, webhooks } = state;
    state.drawing = null;
    show(
      head,
      h(
        "div.heading",
        h("h1", named(job.name), badge(job)),
        h("div.buttons", steering("jobs", job, changed)),
      ),
      notice(job),
    );
    timeline.draw(job, attempts, job.state !== "succeeded" && progress(job));
    transcript.draw(job, state.following);
    show(
      aside,
      downloads(job),
      troubles(job, attempts, seek),
      webhookCard(webhooks, refresh),
      card("Details", details(job)),
    );
  };
  const take = (name, data) => {
    if (name === "segment") state.isEdited || transcript.add(data);
    else if (name.startsWith("window_")) timeline.add(data, name === "window_end");
    else if (name === "progress") Object.assign(state.job, data);
    else if (name === "done") refresh();
    state.drawing ??= setTimeout(draw, DRAW_MS);
  };
  // A retry opens the job again, and the stream goes on from its place.
  const listen = async () => {
    if (state.following || state.followed === `${state.job.state} ${state.job.finished_at}`) return;
    [state.following, state.followed] = [true, `${state.job.state} ${state.job.finished_at}`];
    await follow(page.signal, page.id, state.place, take);
    state.following = false;
    draw();
  };

  const refresh = poll(page, async () => {
    const job = await get(`jobs/${page.id}`);
    const [attempts, webhooks] = await Promise.all([
      get(`jobs/${job.id}/attempts`, { limit: 500 }),
      job.options.webhook_url ? get("webhooks", { job: job.id, limit: 5 }) : { data: [] },
    ]);
    // The events give what was published, so an edited transcript is fetched whole.
    const edited = !state.job && job.revision > 0 && (await get(`jobs/${job.id}/transcript`));
    if (page.signal.aborted) return;
    if (edited) edited.segments.forEach((segment) => transcript.add(segment));
    state.isEdited ||= Boolean(edited);
    if (!state.job)
      page.main.append(head, timeline.element, h("div.reading", player.element, transcript.element, aside));
    Object.assign(state, { job, attempts: attempts.data, webhooks: webhooks.data });
    document.title = `${job.name} · Stenopool`;
    player.offer(job);
    listen().catch(page.fail);
    draw();
  });
}

function downloads(job) {
  const stem = job.name.replace(/\.[^.]*$/, "");
  const one = ([format, extension]) =>
    button(LABELS[format] ?? format.toUpperCase(), () =>
      download(`jobs/${job.id}/transcript`, { format }, `${stem}.${extension}`),
    );
  const title = job.state === "succeeded" ? "Download" : "Download what there is";
  const { speakers, known_speakers, channel_names } = job.options;
  const hasSpeakers = speakers || Object.keys(known_speakers).length || channel_names.length;
  const formats = Object.entries({ ...FORMATS, ...(hasSpeakers && { rttm: "rttm" }) });
  return job.duration !== null && card(title, h("div.buttons", formats.map(one)));
}

function troubles(job, attempts, seek) {
  const warning = ({ start, message }) =>
    h("li", h("button.time", { onclick: () => seek(start) }, clock(start)), h("div", message));
  const attempt = ({ kind, window, worker, cause, message }) =>
    h(
      "li",
      h(
        "div",
        window === null ? `The ${kind} step` : `Window ${window + 1}`,
        `: ${spaced(cause)}`,
        h("p.soft", `${message} On ${worker}.`),
      ),
    );
  const retried = attempts.filter(({ cause }) => isActive(job) || cause !== job.error?.code);
  return [
    job.warnings.length > 0 && card("Warnings", h("ul.rows.few", job.warnings.map(warning))),
    retried.length > 0 && card("Retries", h("ul.rows.few", retried.map(attempt))),
  ];
}

function trackLine(track) {
  const label = [`${track.number}`, track.language && language(track.language), track.title].filter(Boolean);
  return track.transcribed ? h("p", label.join(", ")) : h("p.soft", `${label.join(", ")} (left out)`);
}

function details(job) {
  return facts({
    Audio: job.duration !== null && clock(job.duration),
    Language: language(job.language),
    Tracks: job.tracks.length > 1 && job.tracks.map(trackLine),
    Model: job.model + (job.options.task === "translate" ? ", translating" : ""),
    Source: job.source && named(job.source),
    Batch: job.batch_id && h("a", { href: link(`batches/${job.batch_id}`) }, "Open"),
    Exports: job.exports.length && job.exports.map((url) => h("p", named(url))),
    Metadata: Object.keys(job.metadata).length && h("code", JSON.stringify(job.metadata)),
    Tenant: job.tenant !== "admin" && job.tenant,
    Submitted: moment(job.created_at),
    Ended: moment(job.finished_at),
    Id: h("code", job.id),
  });
}
