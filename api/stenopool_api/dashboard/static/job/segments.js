// A job's segments as the server has them, kept up with its latest revision.

import { get } from "../api.js";

const PAGE = 500;

/** The label to show for a segment: its speaker, or else its channel. */
export const labelOf = ({ speaker, channel }) => speaker ?? (channel === null ? null : `Channel ${channel}`);

const inOrder = (one, other) => one.start - other.start || one.id - other.id;

export class Segments {
  all = []; // In the order of their times. A segment that an edit has removed has an empty text.
  revision = 0;
  redactions = 0;
  hasSeveralLanguages = false;
  version = 0; // Incremented on every change, so that derived values can be cached.
  /** Called with the changes that came with a redaction, each as the `old` and the `fresh` segment. */
  onRedaction = () => {};
  #places = new Map();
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
    return this.all[this.placeOf(id)];
  }

  /** Return a segment's index in `all`. */
  placeOf(id) {
    return this.#places.get(Number(id));
  }

  /** Return the nearest segment with text before (-1) or after (1) this one, on its channel if `isOwn`. */
  beside(id, direction, isOwn = false) {
    const fits = ({ text, channel }) => text && (!isOwn || channel === this.get(id).channel);
    let place = (this.placeOf(id) ?? -1) + direction;
    while (this.all[place] && !fits(this.all[place])) place += direction;
    return this.all[place];
  }

  put(segments) {
    const { all } = this;
    for (const segment of segments) {
      if (!this.#places.has(segment.id)) this.#places.set(segment.id, all.length);
      all[this.placeOf(segment.id)] = segment;
      this.hasSeveralLanguages ||= segment.language !== all[0].language;
    }
    if (all.some((segment, place) => place && inOrder(all[place - 1], segment) > 0))
      all.sort(inOrder).forEach(({ id }, place) => this.#places.set(id, place));
    [this.#speakers, this.version] = [null, this.version + 1];
    this.#onChange();
  }

  /** Read everything. Each page is shown as it comes. */
  async load() {
    for await (const page of this.#pages()) this.#take(page.data, page);
  }

  /** Read what has changed, and resolve to each change, as the `old` and the `fresh` segment. */
  catchUp() {
    const read = async () => {
      const [pages, { redactions }] = [[], this];
      for await (const page of this.#pages(String(this.revision))) pages.push(page);
      const found = pages.flatMap((page) => page.data);
      const changes = found.map((fresh) => ({ old: this.get(fresh.id), fresh }));
      this.#take(found, pages.at(-1));
      if (this.redactions > redactions) this.onRedaction(changes);
      return changes;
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
