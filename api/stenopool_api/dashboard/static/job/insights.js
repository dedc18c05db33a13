// What the language model has made of a job: its summary, chapters and answers, and its translations.

import { button } from "../actions.js";
import { get, post } from "../api.js";
import { h } from "../dom.js";
import { mayWrite } from "../key.js";
import { card, facts, named } from "../parts.js";
import { clock, language } from "../words.js";

export class Insights {
  language = ""; // The translation that is shown beside the original.
  #made = { insights: null, translations: {} };
  #readFor = null;
  #segments;
  #onChange;

  constructor(segments, onChange) {
    [this.#segments, this.#onChange] = [segments, onChange];
  }

  /** Read them whenever they may have changed. */
  async follow(job) {
    const { summary, chapters, questions, translate_to: languages } = job.options;
    const wanted = JSON.stringify([summary, chapters, questions, languages]);
    const state = `${wanted} ${job.state} ${job.insights_pending} ${this.#segments.redactions} ${job.revision}`;
    if (wanted === "[false,false,{},[]]" || state === this.#readFor) return;
    [this.#made, this.#readFor] = [await get(`jobs/${job.id}/insights`), state];
  }

  forget() {
    [this.#made, this.#readFor] = [{ insights: null, translations: {} }, null];
  }

  /** Map the first segment of each sentence to its translation. */
  get translations() {
    const translation = this.#made.translations[this.language];
    const entry = ({ segments, text }) => [segments[0], { text, lang: this.language }];
    if (translation) translation.bySegment ??= new Map(translation.sentences.map(entry));
    return translation?.bySegment ?? new Map();
  }

  card(job, seek, refresh) {
    const { insights, translations } = this.#made;
    const { summary, chapters = [], answers = {} } = insights ?? {};
    const parts = [insights, ...Object.values(translations)].filter(Boolean);
    const isMissing = job.warnings.some(({ code }) => code === "insights_missing");
    if (!parts.length && !isMissing && !job.insights_pending) return null;
    const at = (start) => h("button.time", { onclick: () => seek(start) }, clock(start));
    const cited = ({ segments }) =>
      segments
        .slice(0, 8)
        .map((id) => this.#segments.get(id))
        .map((segment) => segment?.text && at(segment.start));
    const answer = ([name, one]) => [name, [named(inWords(one.value)), cited(one)]];
    const isStale = parts.some(({ revision }) => revision !== job.revision);
    const renew = button("Ask again", () => post(`jobs/${job.id}/insights`, {}).then(() => refresh()));
    return card(
      "Insights",
      summary && h("p", { dir: "auto" }, summary.text, cited(summary)),
      chapters.length > 0 &&
        h(
          "ul.rows.few",
          chapters.map(({ start, title }) => h("li", at(start), h("div", named(title)))),
        ),
      Object.keys(answers).length > 0 && facts(Object.fromEntries(Object.entries(answers).map(answer))),
      Object.keys(translations).length > 0 && this.#choice(Object.keys(translations)),
      job.insights_pending
        ? h("p.soft", { role: "status" }, "The language model is reading…")
        : (isStale || isMissing) &&
            h(
              "div.heading",
              h("span.soft", isStale ? "The text has been edited since." : "Some are missing."),
              mayWrite() && renew,
            ),
    );
  }

  #choice(languages) {
    const onchange = ({ target }) => {
      this.language = target.value;
      this.#onChange();
    };
    const option = (value) => h("option", { value }, language(value) || "None");
    return h(
      "label",
      "Translation to show and download",
      h("select", { onchange }, ["", ...languages].map(option)),
    );
  }
}

function inWords(value) {
  if (value === null) return "Not said";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return typeof value === "string" ? value : JSON.stringify(value);
}
