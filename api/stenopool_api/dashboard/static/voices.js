// The page of a team's enrolled voices.

import { button, deleteButton, toast } from "./actions.js";
import { get, poll, upload } from "./api.js";
import { ask } from "./dialog.js";
import { h, show } from "./dom.js";
import { mayWrite } from "./key.js";
import { actionColumn, card, empty, named, pager, table, teamColumn, when } from "./parts.js";
import { span } from "./words.js";

export function voicesPage(page) {
  const refresh = poll(page, async () => {
    const { data, next_cursor: next } = await get("speakers", page.query);
    const speech = ({ error, speech_seconds: seconds }) =>
      error ? h("span.cause", { title: error.message }, "failed") : seconds ? span(seconds) : "pending";
    const loss = ", and erase the voice. Transcripts keep the name";
    const columns = [
      ["Name", "name", (voice) => named(voice.name)],
      teamColumn(),
      ["Speech", "figure", speech],
      ["Enrolled", "figure minor", (voice) => when(voice.created_at)],
      mayWrite() && actionColumn((voice) => deleteButton(`speakers/${voice.id}`, voice.name, loss, refresh)),
    ];
    const add = mayWrite() && button("Enrol a voice", () => enrol().finally(refresh), { class: "primary" });
    const nothing = empty(
      "No voice is enrolled yet",
      h("p", "An enrolled voice gets its name in each recording that is submitted with Enrolled voices."),
      add,
    );
    show(
      page.main,
      h("div.heading", h("h1", "Voices"), data.length > 0 && add),
      card(null, data.length ? table(columns, data) : nothing),
      pager("voices", page.query, next),
    );
  });
}

async function enrol() {
  const samples = h("input", { type: "file", multiple: true, required: true });
  const fields = [
    h("label", "Name", h("input", { name: "name", required: true, maxlength: 64, dir: "auto" })),
    h("label", "Recordings of that person alone", samples),
    h("p.soft", "Only the voice's embedding is kept, and not the recordings."),
  ];
  const answer = await ask("Enrol a voice", fields, { confirm: "Enrol" });
  if (!answer) return;
  const form = new FormData();
  form.append("name", answer.name);
  for (const file of samples.files) form.append("samples", file);
  toast(`Enrolling ${answer.name}…`);
  toast(enrolled(await upload("speakers", form)));
}

export function enrolled({ name, state }) {
  return state === "pending" ? `${name} will be enrolled when a worker is free.` : `${name} is enrolled.`;
}
