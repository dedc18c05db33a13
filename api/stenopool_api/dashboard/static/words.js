// Numbers and times, as people read them.

const LANGUAGES = new Intl.DisplayNames(["en"], { type: "language" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const HOUR = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.floor(100 * share)}%`;
export const language = (code) => code && LANGUAGES.of(code);
export const moment = (iso) => iso && MOMENT.format(new Date(iso));
export const timeOfDay = (iso) => HOUR.format(new Date(iso));
export const spaced = (code) => code.replaceAll("_", " ");
export const speed = (times) => `${number(times, times < 10 ? 1 : 0)}×`;

/** Format a time as 1:02:03 or 2:03. */
export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (part) => String(part).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

/** Format a duration as 40 s, 12 min or 3.5 h. */
export function span(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 3600
    ? `${Math.round(seconds / 60)} min`
    : `${number(seconds / 3600, seconds < 36e4 ? 1 : 0)} h`;
}

export function ago(iso) {
  const seconds = Math.max((Date.now() - new Date(iso)) / 1000, 0);
  return seconds < 2 * 86_400 ? `${span(seconds)} ago` : moment(iso);
}

/** Return the moments between which these days lie. They are in the user's time zone, and both are included. */
export function dayBounds({ from, to }) {
  const at = (day, time) => day && new Date(`${day}T${time}`).toJSON();
  return [at(from, "00:00"), at(to, "24:00")];
}

/** Format a time to a hundredth of a second, as in 2:03.45. */
export function exactClock(seconds) {
  const hundredths = Math.round(100 * seconds);
  return `${clock(hundredths / 100)}.${String(hundredths % 100).padStart(2, "0")}`;
}

/** Read a time such as 2:03.45, or return NaN. */
export const secondsOf = (text) =>
  text
    .replace(",", ".")
    .split(":")
    .reduce((sum, part) => 60 * sum + Number(part.trim() || NaN), 0);

export function bytes(size) {
  return size < 1e6
    ? `${number(Math.ceil(size / 1e3))} kB`
    : size < 1e9
      ? `${number(size / 1e6, 1)} MB`
      : `${number(size / 1e9, 1)} GB`;
}

/** `crypto.randomUUID` is missing on a page that is served without TLS. */
export function randomId() {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("");
}
