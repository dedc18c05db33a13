// A job's segments as the server has them, kept up with its latest revision.

import { get } from "../api.js";

const PAGE = 500;

/** The label to show for a segment: its speaker, or else its channel. */
export const labelOf = ({ speaker, channel }) => speaker ?? (channel === null ? null : `Channel ${channel}`);

export class Segments {
  all = []; // Indexed by id - 1. A segment that an edit has removed has an empty text.
  revision = 0;
  redactions = 0;
  version = 0; // Incremented on every change, so that derived values can be cached.
  #heard = []; // The speakers as the server gives them, with more exact turns than their segments.
  #speakers = null;
  #order = [];
  #reading = Promise.resolve();
  #path;
  #onChange;

  constructor(jobId, onChange) {
    [this.#path, this.#onChange] = [`jobs/${jobId}/segments`, onChange];
  }

  get(id) {
    return this.all[id - 1];
  }

  put(segments) {
    for (const segment of segments) this.all[segment.id - 1] = segment;
    [this.#speakers, this.version] = [null, this.version + 1];
    this.#onChange();
  }

  /** Read everything. Each page is shown as it comes. */
  async load() {
    for await (const page of this.#pages()) this.#take(page.data, page);
  }

  /** Read what has changed, and resolve to the number of segments whose text did. */
  catchUp() {
    const read = async () => {
      const pages = [];
      for await (const page of this.#pages(String(this.revision))) pages.push(page);
      const found = pages.flatMap((page) => page.data);
      const changed = found.filter(({ id, text }) => text !== this.get(id)?.text).length;
      this.#take(found, pages.at(-1));
      return changed;
    };
    return (this.#reading = this.#reading.then(read, read));
  }

  /** The speakers, each with a `name`, a `colour`, its `turns` and its `seconds` of talk. */
  get speakers() {
    return (this.#speakers ??= this.#findSpeakers());
  }

  async *#pages(since) {
    let page = {};
    do {
      const revision = page.revision?.toString();
      yield (page = await get(this.#path, { since, revision, cursor: page.next_cursor, limit: PAGE }));
    } while (page.next_cursor);
  }

  #take(segments, { revision, speakers, redactions }) {
    [this.revision, this.#heard] = [revision, speakers ?? []];
    this.redactions = redactions?.length ?? 0;
    this.put(segments);
  }

  #findSpeakers() {
    const groups = Map.groupBy(
      this.all.filter((segment) => segment.text && labelOf(segment)),
      labelOf,
    );
    // Speakers keep their order and colour through edits. A new name takes the slot of a vanished one.
    const order = this.#order;
    for (const name of [...groups.keys()].filter((name) => !order.includes(name))) {
      const free = order.findIndex((earlier) => !groups.has(earlier));
      order[free < 0 ? order.length : free] = name;
    }
    return order.flatMap((name, place) => {
      const own = groups.get(name);
      if (!own) return [];
      const turns =
        this.#heard.find((one) => one.name === name)?.turns ?? own.map(({ start, end }) => [start, end]);
      const seconds = turns.reduce((sum, [start, end]) => sum + end - start, 0);
      return { name, colour: `c${place % 6}`, turns, seconds };
    });
  }
}
