// The controls for a job's options. The common ones are in view, and the rest are folded away.

import { h } from "../dom.js";

const LANGUAGES =
  "Arabic Chinese Dutch English French German Hindi Italian Japanese Korean Polish Portuguese Russian Spanish Turkish Ukrainian";
const SECRETS = {
  name: "Names",
  phone: "Phone numbers",
  card: "Cards",
  account: "Accounts",
  email: "Email",
  address: "Addresses",
  birth_date: "Dates of birth",
  id: "Identity numbers",
  password: "Passwords",
  keypad: "Keypad tones",
  number: "Other numbers",
};
const EXPORTS = {
  "json,srt": "JSON and SRT",
  json: "JSON",
  srt: "SRT",
  text: "Text",
  docx: "Word",
  "json,text,srt,vtt,tsv,docx": "All of these, WebVTT and TSV",
};

export function optionCard(models) {
  return h(
    "fieldset.card",
    { "aria-label": "Options" },
    h("h2", "Options"),
    h(
      "div.fields",
      h("label", "Model", models),
      input("Language", "language", "Detected", { list: "languages" }),
      input("Speakers", "speakers", "auto, 2 or 2-5", { list: "speaker-counts" }),
      select("Channels", "channels", { mix: "Mixed", separate: "Each by itself" }),
    ),
    secrets(),
    group(
      "Languages and wording",
      input("The only languages spoken", "languages", "English, Spanish"),
      select("Chinese characters", "chinese_script", {
        "": "By the language",
        simplified: "Simplified",
        traditional: "Traditional",
      }),
      select("Fillers and stutters", "verbatim", { "": "Left out", true: "Kept, verbatim" }),
    ),
    group(
      "Spelling and words to remove",
      input("Names and terms", "vocabulary", "Ada, Kubernetes"),
      input("Further words to remove", "redact_terms", "Project Heron", { autocomplete: "off" }),
      select("Placeholders", "redact_style", { "": "[NAME]", numbered: "[NAME 1], the same throughout" }),
      lines("Spelling", "spelling", "steno pool=Stenopool"),
    ),
    group(
      "Track and part",
      input("From", "start", "0:00:00"),
      input("Up to", "end", "The end"),
      input("Audio track", "track", "0, 1, German or all"),
    ),
    group(
      "Who is who",
      input("Channel names", "channel_names", "Agent, Caller"),
      select("Enrolled voices", "speaker_library", { "": "Not looked for", true: "Named" }),
      input("Voice samples, each named after its speaker", "known_speakers", null, {
        type: "file",
        multiple: true,
      }),
    ),
    group(
      "A script to be given times",
      input("Its file: text, SRT, WebVTT or Word", "script_file", null, { type: "file" }),
      lines("Or its text", "script", "The words that are said"),
    ),
    group(
      "Summary, questions and translation",
      select("Summary", "summary", { "": "None", true: "Written" }),
      select("Chapters", "chapters", { "": "None", true: "Found" }),
      input("Translate into", "translate_to", "German, French"),
      lines("Questions, one on each line", "questions", "refund:boolean=Was a refund offered?"),
    ),
    group(
      "Task and steering",
      select("Task", "task", { transcribe: "Transcribe", translate: "Translate to English" }),
      input("Prompt", "prompt", "Text whose style to follow"),
      lines("Grammar", "grammar", 'root ::= "yes" | "no"'),
    ),
    group(
      "Delivery",
      input("Export to", "output", "s3://transcripts/", { spellcheck: "false" }),
      select("Export as", "formats", EXPORTS),
      input("Webhook", "webhook_url", "https://", { spellcheck: "false" }),
      input("Priority", "priority", "0", { inputmode: "numeric" }),
    ),
    suggestions("languages", LANGUAGES.split(" ")),
    suggestions("speaker-counts", ["auto", "2", "3", "4", "2-5"]),
  );
}

/** Return the form's job options as `fields`, and its voice sample files as `voices`. */
export function optionsOf(form) {
  const data = new FormData(form);
  const typed = [...data].filter(([, value]) => typeof value === "string" && value.trim());
  const { output, formats, redact, ...fields } = Object.fromEntries(typed);
  if (output) fields.output = { prefix: output, formats };
  if (form.elements.script_file.files.length) fields.script = form.elements.script_file.files[0];
  if (redact) fields.redact = data.getAll("redact").join(",");
  return { fields, voices: [...form.elements.known_speakers.files] };
}

function secrets() {
  const kinds = Object.keys(SECRETS).map((value) => h("input", { type: "checkbox", name: "redact", value }));
  const all = h("input", { type: "checkbox" });
  const onchange = ({ target }) => {
    if (target === all) for (const kind of kinds) kind.checked = all.checked;
    all.checked = kinds.every((kind) => kind.checked);
  };
  return h(
    "fieldset.checks",
    { onchange },
    h("legend", "Remove from the text and the audio"),
    h("label.check", all, "All of these"),
    kinds.map((kind) => h("label.check", kind, SECRETS[kind.value])),
  );
}

function group(title, ...fields) {
  return h("details", h("summary", title), h("div.fields", fields));
}

function input(label, name, placeholder, more) {
  return h(
    "label",
    { class: more?.type === "file" && "whole-row" },
    label,
    h("input", { name, placeholder, ...more }),
  );
}

function lines(label, name, placeholder) {
  return h(
    "label.whole-row",
    label,
    h("textarea", { name, placeholder, rows: 2, spellcheck: "false", dir: "auto" }),
  );
}

function select(label, name, choices) {
  const options = Object.entries(choices).map(([value, text]) => h("option", { value }, text));
  return h("label", label, h("select", { name }, options));
}

function suggestions(id, values) {
  return h(
    "datalist",
    { id },
    values.map((value) => h("option", { value })),
  );
}
