import { get, retryOnOutage, post, upload } from "./api.js";
import { h, show } from "./dom.js";
import { link, named } from "./parts.js";
import { bytes } from "./words.js";

const MANIFEST = /\.(csv|tsv|jsonl|txt)(\.gz)?$/i;
const PREFIX = /^s3:\/\/[^/]+(\/|\/.*\/)?$/i;
const LANGUAGES =
  "Arabic Chinese Dutch English French German Hindi Italian Japanese Korean Polish Portuguese Russian Spanish Turkish Ukrainian";

export function submitPage(page) {
  const chosen = []; // Each has a `file`, and in time its `share`, `made` or `error`.
  const list = h("ul.rows.files");
  const sources = h("textarea", { rows: 2, spellcheck: "false", placeholder: "s3://recordings/2026/" });
  const complaint = h("p.notice.failed", { role: "alert", hidden: true });
  const send = h("button.primary", "Transcribe");
  const draw = () =>
    show(
      list,
      chosen.map((entry) => fileRow(entry, send.disabled ? null : () => drop(entry))),
    );
  const drop = (entry) => draw(chosen.splice(chosen.indexOf(entry), 1));
  const add = (files) => draw(chosen.push(...[...files].map((file) => ({ file }))));

  const onsubmit = async (event) => {
    event.preventDefault();
    [send.disabled, complaint.hidden] = [true, true];
    draw();
    const uploading = new AbortController();
    addEventListener("beforeunload", (leaving) => leaving.preventDefault(), { signal: uploading.signal });
    try {
      const made = await submitAll(chosen, sources, optionsOf(event.target), draw);
      if (!page.signal.aborted) location.assign(placeOf(made));
    } catch (error) {
      Object.assign(complaint, { textContent: error.message, hidden: false });
      event.target.elements[error.param]?.focus();
    }
    uploading.abort();
    send.disabled = false;
    draw();
  };

  const models = h("select", { name: "model" });
  const hint = h(
    "span.soft",
    "One on each line: s3:// or https:// addresses, or one prefix that ends in a slash.",
  );
  const recordings = h(
    "section.card",
    h("h2", "Recordings"),
    dropZone(add),
    list,
    h("label", "Or sources", sources, hint),
  );
  page.main.append(
    h("h1", "Submit"),
    h(
      "form.stack",
      { onsubmit },
      h("div.pair", recordings, optionCard(models)),
      complaint,
      h("div.buttons", send),
    ),
  );
  retryOnOutage(page.signal, async () => {
    const offered = (await get("models")).data.filter(({ id }) => id !== "whisper-1");
    models.append(...offered.map(({ id }) => h("option", id)));
  }).catch(page.fail);
}

async function submitAll(chosen, sources, options, draw) {
  const lines = sources.value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  if (!chosen.length && !lines.length) throw new Error("Choose a file or give a source.");
  const made = lines.length ? [await submitSources(lines, options)] : [];
  sources.value = ""; // So that trying the files again does not submit these twice.
  // The list itself, since more files may be dropped in meanwhile.
  for (const entry of chosen) {
    if (entry.made) continue;
    const form = new FormData();
    for (const [name, value] of Object.entries(options))
      form.append(name, typeof value === "string" ? value : JSON.stringify(value));
    form.append("file", entry.file);
    entry.error = null;
    await upload(MANIFEST.test(entry.file.name) ? "batches" : "jobs", form, (share) =>
      draw((entry.share = share)),
    ).then(
      (thing) => (entry.made = thing),
      (error) => {
        if (error.param in options && !MANIFEST.test(entry.file.name)) throw error; // It would be the same for every file.
        entry.error = error.message;
      },
    );
    draw();
  }
  if (chosen.some(({ error }) => error))
    throw new Error("Not every file was taken. Transcribe tries those again.");
  return [...made, ...chosen.map((entry) => entry.made)];
}

function submitSources(lines, options) {
  if (lines.length > 1) return post("batches", { sources: lines, ...options });
  return PREFIX.test(lines[0])
    ? post("batches", { prefix: lines[0], ...options })
    : post("jobs", { source: lines[0], ...options });
}

function placeOf(made) {
  const collection = made.every((thing) => "total" in thing) ? "batches" : "jobs";
  return link(made.length === 1 ? `${collection}/${made[0].id}` : collection);
}

function optionsOf(form) {
  const { prefix, formats, ...options } = Object.fromEntries(
    [...new FormData(form)].filter(([, value]) => value.trim()),
  );
  return prefix ? { ...options, output: { prefix, formats } } : options;
}

function dropZone(add) {
  const picker = h("input.unseen", { type: "file", multiple: true });
  const zone = h(
    "label.drop",
    picker,
    h("strong", "Drop files here, or choose them"),
    h("span.soft", "Audio, video, or a CSV manifest of sources"),
  );
  picker.onchange = () => {
    add(picker.files);
    picker.value = "";
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    add(event.dataTransfer.files);
  };
  return zone;
}

function fileRow({ file, share, made, error }, remove) {
  const state = made
    ? h("a", { href: placeOf([made]) }, "Queued")
    : remove
      ? h("button.quiet", { type: "button", onclick: remove, "aria-label": `Remove ${file.name}` }, "Remove")
      : h("progress", { value: share ?? 0, max: 1, "aria-label": "Upload" });
  return h(
    "li",
    h("div", named(file.name), " ", h("span.soft", bytes(file.size)), error && h("p.cause", error)),
    state,
  );
}

function optionCard(models) {
  const select = (name, choices) =>
    h(
      "select",
      { name },
      Object.entries(choices).map(([value, label]) => h("option", { value }, label)),
    );
  const formats = {
    "json,srt": "JSON and SRT",
    json: "JSON",
    srt: "SRT",
    text: "Text",
    docx: "Word",
    "json,text,srt,vtt,tsv,docx": "All of these, WebVTT and TSV",
  };
  return h(
    "section.card",
    h("h2", "Options"),
    h(
      "div.fields",
      h("label", "Model", models),
      h("label", "Language", h("input", { name: "language", list: "languages", placeholder: "Detected" })),
      h("label", "Task", select("task", { transcribe: "Transcribe", translate: "Translate to English" })),
      h("label", "Channels", select("channels", { mix: "Mixed", separate: "Each by itself" })),
      h("label", "Channel names", h("input", { name: "channel_names", placeholder: "Agent, Caller" })),
      h("label", "Speakers", h("input", { name: "speakers", placeholder: "auto, 2 or 2-5" })),
      h("label", "Audio track", h("input", { name: "track", placeholder: "0, 1, German or all" })),
      h("label", "From", h("input", { name: "start", placeholder: "0:00:00" })),
      h("label", "Up to", h("input", { name: "end", placeholder: "The end" })),
      h("label", "Names and terms", h("input", { name: "vocabulary", placeholder: "Ada, Kubernetes" })),
      h("label", "Redact", h("input", { name: "redact", placeholder: "all, or name, phone, card" })),
      h(
        "label",
        "Further words to remove",
        h("input", { name: "redact_terms", autocomplete: "off", placeholder: "Project Heron" }),
      ),
      h(
        "label",
        "Priority",
        h("input", { name: "priority", type: "number", min: -100, max: 100, placeholder: "0" }),
      ),
      h(
        "label",
        "Export to",
        h("input", { name: "prefix", spellcheck: "false", placeholder: "s3://transcripts/" }),
      ),
      h("label", "Export as", select("formats", formats)),
    ),
    h(
      "label",
      "Spelling",
      h("textarea", { name: "spelling", rows: 1, spellcheck: "false", placeholder: "steno pool=Stenopool" }),
    ),
    h(
      "label",
      "Grammar",
      h("textarea", { name: "grammar", rows: 1, spellcheck: "false", placeholder: 'root ::= "yes" | "no"' }),
    ),
    h(
      "datalist",
      { id: "languages" },
      LANGUAGES.split(" ").map((value) => h("option", { value })),
    ),
  );
}
