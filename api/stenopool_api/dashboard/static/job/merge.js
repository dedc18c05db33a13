// A three-way merge of two concurrent edits to one text.

import { splitWords } from "../matching.js";

const MOST_CELLS = 4e6;

/** The text with both sides' changes, or null if they touch the same words. */
export function merged(base, mine, theirs) {
  if (theirs === base || theirs === mine) return mine;
  if (mine === base) return theirs;
  const changes = [...differences(base, mine), ...differences(base, theirs)];
  const [words, result] = [wordsOf(base), []];
  let last = { start: -1, end: 0 };
  for (const change of changes.sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (JSON.stringify(change) === JSON.stringify(last)) continue;
    if (change.start < last.end || (change.start === last.start && change.end === last.end)) return null;
    result.push(...words.slice(last.end, change.start), ...change.words);
    last = change;
  }
  return [...result, ...words.slice(last.end)].join("").trim();
}

/** Return the replacements that make the new text: each puts `words` for the old words `start` to `end`. */
export function differences(oldText, newText) {
  const [old, fresh] = [wordsOf(oldText), wordsOf(newText)];
  if (old.length * fresh.length > MOST_CELLS) return [{ start: 0, end: old.length, words: fresh }];
  // Each cell has the length of the longest common subsequence of the words from there on.
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
  for (let i = old.length - 1; i >= 0; i--)
    for (let j = fresh.length - 1; j >= 0; j--)
      common[i][j] =
        old[i] === fresh[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const found = [];
  let open = null;
  for (let [i, j] = [0, 0]; i < old.length || j < fresh.length;) {
    if (old[i] === fresh[j]) [i, j, open] = [i + 1, j + 1, null];
    else {
      if (!open) found.push((open = { start: i, end: i, words: [] }));
      if (i === old.length || (j < fresh.length && common[i][j + 1] > common[i + 1][j]))
        open.words.push(fresh[j++]);
      else open.end = ++i;
    }
  }
  return found;
}

function wordsOf(text) {
  return splitWords(` ${text}`);
}
