// The cards beside a transcript: its downloads, its warnings and retries, and its details.

import { button } from "../actions.js";
import { download } from "../api.js";
import { h } from "../dom.js";
import { stem } from "../file-names.js";
import { seesAllTeams } from "../key.js";
import { card, facts, isActive, link, named } from "../parts.js";
import { clock, language, moment, spaced } from "../words.js";

// Each format's label, name in the API and file extension.
const FORMATS = [
  ["Text", "text", "txt"],
  ["Word", "docx", "docx"],
  ["SRT", "srt", "srt"],
  ["VTT", "vtt", "vtt"],
  ["TTML", "ttml", "ttml"],
  ["ASS", "ass", "ass"],
  ["ELAN", "eaf", "eaf"],
  ["Praat", "textgrid", "TextGrid"],
  ["TSV", "tsv", "tsv"],
  ["JSON", "json", "json"],
  ["JSON Lines", "jsonl", "jsonl"],
  ["Verbose", "verbose_json", "verbose.json"],
];
const SPEAKER_FORMATS = [
  ["Diarized", "diarized_json", "diarized.json"],
  ["RTTM", "rttm", "rttm"],
];

export function downloadCard(job, segments, review, player, translation) {
  const one = ([label, format, extension]) =>
    button(label, async () => {
      await review.saved();
      const name = [stem(job.name), translation].filter(Boolean).join(".");
      await download(`jobs/${job.id}/transcript`, { format, language: translation }, name, extension);
    });
  const formats = segments.all.some(({ speaker }) => speaker) ? [...FORMATS, ...SPEAKER_FORMATS] : FORMATS;
  const isRedacted = segments.redactions || job.options.redact.length || job.options.redact_terms.length;
  const audio = async () => {
    await review.saved();
    await player.download(`${stem(job.name)}.redacted.wav`);
  };
  const buttons = [formats.map(one), Boolean(isRedacted && job.playback) && button("Redacted audio", audio)];
  const title = job.state === "succeeded" ? "Download" : "Download what there is";
  return job.duration !== null && card(title, h("div.buttons", buttons));
}

export function troubleCards(job, attempts, seek) {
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
    retried.length > 0 && card("Retries", h("ul.rows.few", { tabindex: 0 }, retried.map(attempt))),
  ];
}

function trackLine(track) {
  const label = [`${track.number}`, track.language && language(track.language), track.title].filter(Boolean);
  return track.transcribed ? h("p", label.join(", ")) : h("p.soft", `${label.join(", ")} (left out)`);
}

/** Name the language that is spoken or, if there are several, each with its length, the longest first. */
function languageLines(job, segments) {
  const seconds = new Map();
  for (const { language: code, start, end, text } of segments.all)
    if (text) seconds.set(code, (seconds.get(code) ?? 0) + end - start);
  if (seconds.size < 2) return language(job.language);
  const longestFirst = [...seconds].sort(([, one], [, other]) => other - one);
  return longestFirst.map(([code, length]) => h("p", `${language(code)}, ${clock(length)}`));
}

export function detailCard(job, segments) {
  const pairs = {
    Audio: job.duration !== null && clock(job.duration),
    Language: languageLines(job, segments),
    Tracks: job.tracks.length > 1 && job.tracks.map(trackLine),
    Model: job.model + (job.options.task === "translate" ? ", translating" : ""),
    Source: job.source && named(job.source),
    Batch: job.batch_id && h("a", { href: link(`batches/${job.batch_id}`) }, "Open"),
    Trail: h("a", { href: link("audit", { job: job.id }) }, "Who has seen it"),
    Exports: job.exports.length && job.exports.map((url) => h("p", named(url))),
    Metadata: Object.keys(job.metadata).length && h("code", JSON.stringify(job.metadata)),
    Team: seesAllTeams() && named(job.tenant),
    Submitted: moment(job.created_at),
    Ended: moment(job.finished_at),
    Id: h("code", job.id),
  };
  return card("Details", facts(pairs));
}
