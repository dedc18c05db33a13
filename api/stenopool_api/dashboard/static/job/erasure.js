// After a redaction, its words must also leave what the browser keeps.

import { folded, splitWords } from "../matching.js";

const PLACEHOLDER = "[REDACTED]";
const keysOf = (text) => folded(text).split(" ").filter(Boolean);
const placeholders = (text) => text.split(PLACEHOLDER).length;

/** Return the words that a redaction has taken from a text. */
export function erasedWords(oldText, newText) {
  if (placeholders(newText) <= placeholders(oldText)) return [];
  const left = new Set(keysOf(newText));
  return keysOf(oldText).filter((word) => !left.has(word));
}

/** Return the text with one placeholder for each run of these words, as the server writes it. */
export function without(words, text) {
  const isErased = (word) => Boolean(word) && keysOf(word).some((key) => words.has(key));
  const replaced = (word, place, all) => {
    if (!isErased(word)) return word;
    const opening = isErased(all[place - 1]) ? "" : word.match(/^[^\p{L}\p{N}]*/u)[0] + PLACEHOLDER;
    return opening + (isErased(all[place + 1]) ? "" : word.match(/[^\p{L}\p{N}\p{M}]*$/u)[0]);
  };
  return splitWords(text).map(replaced).join("");
}
