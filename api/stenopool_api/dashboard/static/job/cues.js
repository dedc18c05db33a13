// The subtitles as they will be delivered, with those marked that break a rule of the layout.

import { get, request } from "../api.js";
import { ask } from "../dialog.js";
import { h, show } from "../dom.js";
import { counted, exactClock, secondsOf } from "../words.js";

const AT_ONCE = 200;

/** Resolves to the time of the cue that the user chooses, or to undefined. `language` names a translation. */
export async function askCue(jobId, language) {
  const [file, { data: violations }] = await Promise.all([
    request(`jobs/${jobId}/transcript`, { query: { format: "srt", language } }).then((reply) => reply.text()),
    get(`jobs/${jobId}/check`, { language }),
  ]);
  const broken = Map.groupBy(violations, ({ cue }) => cue);
  const cues = file
    .split("\n\n")
    .filter((block) => block.trim())
    .map(parsed);
  const list = h("ul.rows.history.cues", { tabindex: 0, "aria-label": "Subtitles" });
  const only = h("input", { type: "checkbox", onchange: () => draw(AT_ONCE) });
  const row = ({ number, start, end, text }) =>
    h(
      "li",
      { class: broken.has(number) && "broken", "data-key": number },
      h("button.time", { name: "start", value: String(start) }, exactClock(start), h("br"), exactClock(end)),
      h(
        "div",
        h("p.cue", { dir: "auto" }, text),
        broken.get(number)?.map(({ message }) => h("p.cause", message)),
      ),
    );
  const draw = (count) => {
    const wanted = cues.filter(({ number }) => !only.checked || broken.has(number));
    const more = h("li", h("button", { type: "button", onclick: () => draw(count + AT_ONCE) }, "Show more"));
    show(list, wanted.slice(0, count).map(row), wanted.length > count && more);
  };
  draw(AT_ONCE);
  const verdict = broken.size
    ? h("label.check", only, `Only those that break a rule: ${broken.size} of ${counted(cues.length, "cue")}`)
    : h("p.soft", `None of the ${counted(cues.length, "cue")} breaks a rule.`);
  const answer = await ask("Subtitles", [verdict, list], { dismiss: "Close" });
  return answer ? Number(answer.start) : undefined;
}

function parsed(block) {
  const [number, times, ...lines] = block.trim().split("\n");
  const [start, end] = times.split(" --> ").map(secondsOf);
  return { number: Number(number), start, end, text: lines.join("\n") };
}
