// A three-way merge of two concurrent edits to one text.

import { splitWords } from "../matching.js";

/** The text with both changes, or null if they touch the same words. */
export function merged(base, mine, theirs) {
  if (theirs === base || theirs === mine) return mine;
  if (mine === base) return theirs;
  const [first, second] = [difference(base, mine), difference(base, theirs)].sort(
    (a, b) => a.start - b.start,
  );
  if (first.end > second.start || first.start === second.start) return null;
  const words = wordsOf(base);
  const between = words.slice(first.end, second.start);
  return [words.slice(0, first.start), first.words, between, second.words, words.slice(second.end)]
    .flat()
    .join("")
    .trim();
}

/** Return the difference as one replacement: `words` take the place of the old words `start` to `end`. */
export function difference(oldText, newText) {
  const [old, fresh] = [wordsOf(oldText), wordsOf(newText)];
  const most = Math.min(old.length, fresh.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === fresh[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  return { start: head, end: old.length - tail, words: fresh.slice(head, fresh.length - tail) };
}

function wordsOf(text) {
  return splitWords(` ${text}`);
}
