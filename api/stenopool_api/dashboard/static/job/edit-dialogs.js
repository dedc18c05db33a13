// The dialogs that ask for an edit, and the sentences that describe one.

import { button } from "../actions.js";
import { get } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { oneLine } from "../matching.js";
import { named, when } from "../parts.js";
import { clock, counted, exactClock, secondsOf } from "../words.js";
import { wordsOf } from "./row.js";

const REVISIONS_AT_ONCE = 50;
const LONGEST_QUOTE = 300;

export async function askNewName(speaker, others) {
  const name = await askName(`Rename ${speaker}`, "New name", "Rename", "Or merge into", others, speaker);
  return name && name !== speaker && { op: "rename_speaker", speaker, name };
}

export async function askSpeaker(segment, others) {
  const speaker = await askName(
    "Who says this?",
    "A new speaker",
    "Give it to them",
    "Or give it to",
    others,
  );
  return speaker && { op: "set_speaker", segment, speaker };
}

async function askName(title, label, confirm, alternative, others, value) {
  const field = h("input", {
    name: "name",
    value,
    required: true,
    maxlength: 64,
    dir: "auto",
    autocomplete: "off",
  });
  // The choices are plain buttons, since Enter in the field would press the first submit button.
  const choice = (name) => {
    const onclick = () => Object.assign(field, { value: name }).form.requestSubmit();
    return h("button", { type: "button", onclick }, named(name));
  };
  const choices = others.length > 0 && h("div.choose", h("span.soft", alternative), others.map(choice));
  const answering = ask(title, [h("label", label, field), choices], { confirm });
  field.select();
  return oneLine((await answering)?.name ?? "");
}

export async function askReplacement(selected) {
  const field = (name, more) =>
    h("input", { name, maxlength: 200, dir: "auto", autocomplete: "off", ...more });
  const answer = await ask(
    "Replace everywhere",
    [
      h("label", "Replace", field("find", { value: selected, required: true })),
      h("label", "With", field("with", { autofocus: Boolean(selected) })),
      h("p.soft", "Whole words are found, in any case. The new text is written just as you give it."),
    ],
    { confirm: "Replace all" },
  );
  return answer && { op: "replace", find: oneLine(answer.find), with: oneLine(answer.with) };
}

/** The server erases by time on every channel, so the dialog quotes every word between the two times. */
export async function askRedaction(selected, segments) {
  const first = selected.reduce((least, word) => Math.min(least, word.start), Infinity);
  const last = selected.reduce((most, word) => Math.max(most, word.end), 0);
  const [start, end] = first < last ? [first, last] : [Math.max(first - 0.001, 0), last + 0.001];
  const isErased = (word) =>
    (word.start < end && start < word.end) ||
    (start <= word.start && word.start === word.end && word.end <= end);
  const erased = segments.all
    .filter((segment) => segment.text && segment.start <= end && start <= segment.end)
    .map((segment) =>
      wordsOf(segment)
        .filter(isErased)
        .map(({ word }) => word)
        .join(""),
    )
    .join(" ")
    .trim();
  const half = LONGEST_QUOTE / 2;
  const quote = erased.length > LONGEST_QUOTE ? `${erased.slice(0, half)} … ${erased.slice(-half)}` : erased;
  const warning = `From ${stretch(start, end)}, the words go from every revision, and the audio is silenced. This cannot be undone.`;
  const answer = await ask("Redact for good?", [h("blockquote", { dir: "auto" }, quote), h("p", warning)], {
    confirm: "Redact",
    danger: true,
  });
  return answer && { op: "redact", start, end };
}

export async function askRedactionEverywhere(selected) {
  const field = h("input", {
    name: "find",
    value: selected,
    required: true,
    maxlength: 200,
    dir: "auto",
    autocomplete: "off",
  });
  const warning =
    "Wherever it is said, it goes from every revision, and the audio is silenced. This cannot be undone.";
  const asking = ask("Redact everywhere", [h("label", "Word or phrase", field), h("p", warning)], {
    confirm: "Redact all",
    danger: true,
  });
  field.select();
  field.focus();
  const answer = await asking;
  return answer && { op: "redact", find: oneLine(answer.find) };
}

export async function askSilence(times) {
  const warning = "Any words there go from every revision, and the audio is silenced. This cannot be undone.";
  const answer = await ask("Silence a stretch", [timeFields(times), h("p", warning)], {
    confirm: "Silence",
    danger: true,
  });
  return answer && { op: "redact", ...timesOf(answer) };
}

export async function askSentence(times, speakers) {
  const text = h("input", {
    name: "text",
    required: true,
    dir: "auto",
    autocomplete: "off",
    autofocus: true,
  });
  const who = h(
    "select",
    { name: "speaker" },
    h("option", { value: "" }, "As the nearest segment"),
    speakers.map((name) => h("option", name)),
  );
  const fields = [
    h("label", "Text", text),
    timeFields(times),
    speakers.length > 0 && h("label", "Speaker", who),
  ];
  const answer = await ask("Add a missed sentence", fields, { confirm: "Add" });
  return (
    answer && {
      op: "insert",
      ...timesOf(answer),
      text: oneLine(answer.text),
      speaker: answer.speaker || null,
    }
  );
}

/** Resolves to the body of the request that enrols one of the job's speakers. */
export async function askEnrolment(job, speakers) {
  const name = h("input", { name: "name", required: true, maxlength: 64, dir: "auto", value: speakers[0] });
  const onchange = ({ target }) => (name.value = target.value);
  const fields = [
    h(
      "label",
      "Speaker",
      h(
        "select",
        { name: "speaker", onchange },
        speakers.map((one) => h("option", one)),
      ),
    ),
    h("label", "Name in later recordings", name),
    h("p.soft", "Only the voice's embedding is kept. Voices lists it, and erases it."),
  ];
  const answer = await ask("Enrol a voice", fields, { confirm: "Enrol" });
  return answer && { job, ...answer };
}

function timeFields({ start, end }) {
  const field = (label, name, time) =>
    h(
      "label",
      label,
      h("input", { name, value: exactClock(time), required: true, pattern: "[0-9:]*[0-9][.,]?[0-9]*" }),
    );
  return h("div.fields", field("From", "start", start), field("Up to", "end", end));
}

function timesOf({ start, end }) {
  const [first, last] = [start, end].map((text) => Math.round(1000 * secondsOf(text)) / 1000);
  return { start: first, end: last };
}

export async function askRevision(jobId, segments, mayRestore) {
  const [list, latest] = [h("ul.rows.history", { tabindex: 0 }), segments.revision];
  const entry = (revision, ...content) =>
    h(
      "li",
      h("div", content),
      revision === latest
        ? h("span.soft", "Current")
        : mayRestore &&
            h(
              "button",
              { name: "revision", value: revision, "aria-label": `Restore revision ${revision}` },
              "Restore",
            ),
    );
  const logged = ({ revision, edits, key, created_at: time, changed_segments: changed }) =>
    entry(
      revision,
      h("p", edits.length > 1 ? counted(edits.length, "edit") : described(edits[0], segments)),
      h(
        "p.soft",
        `Revision ${revision} · `,
        when(time),
        changed > 1 && ` · ${counted(changed, "segment")}`,
        key && ` · ${key}`,
      ),
    );
  const addUpTo = async (last) => {
    const cursor = Math.max(last - REVISIONS_AT_ONCE, 0);
    const page = last ? await get(`jobs/${jobId}/revisions`, { cursor, limit: last - cursor }) : { data: [] };
    const earlier = h(
      "li",
      button("Earlier", () => addUpTo(cursor).then(() => earlier.remove())),
    );
    list.append(...page.data.reverse().map(logged), cursor ? earlier : entry(0, "As it was transcribed"));
  };
  await addUpTo(latest);
  const answer = await ask("History", list, { dismiss: "Close" });
  return answer && { op: "revert", revision: Number(answer.revision), madeAt: latest };
}

/** Format a time range in tenths of a second, since a word may begin and end within one second. */
function stretch(start, end) {
  return [start, end].map((time) => `${clock(time)}.${Math.floor((time % 1) * 10)}`).join(" to ");
}

export function described(edit, segments) {
  const quoted = (text) => ["“", named(text), "”"];
  const time = edit.segment && clock(segments.get(edit.segment).start);
  return {
    set_text: () => (edit.text ? [`${time} reads `, quoted(edit.text)] : `${time} is removed`),
    set_speaker: () => [`${time} is said by `, named(edit.speaker)],
    rename_speaker: () => [named(edit.speaker), " becomes ", named(edit.name)],
    replace: () => [quoted(edit.find), " becomes ", quoted(edit.with), " everywhere"],
    split: () => `${time} is split`,
    join: () => `${time} is joined with the next`,
    retime: () => `${time} runs from ${stretch(edit.start, edit.end)}`,
    insert: () => [`${clock(edit.start)} gets `, quoted(edit.text)],
    redact: () => `${edit.find ? "A phrase" : stretch(edit.start, edit.end)} is redacted`,
    revert: () => `Back to revision ${edit.revision}`,
  }[edit.op]();
}
