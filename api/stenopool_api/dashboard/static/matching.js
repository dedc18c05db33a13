// Comparing text as people expect: whatever its case, its accents and its punctuation.

const UNSPACED = "\\u0e00-\\u109f\\u1780-\\u17ff\\u3040-\\u30ff\\u3400-\\u9fff";
const UNSPACED_LETTER = new RegExp(`[${UNSPACED}]`, "g");
const WORD = new RegExp(`\\s*(?:[${UNSPACED}]|[^\\s${UNSPACED}]+)`, "g");
// Accents, the vowel points of Hebrew and Arabic, and apostrophes.
const IGNORED = /[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u064b-\u0655'’]/g;

/** Return the text's letters and digits in lower case, with one space for each run of anything else. */
export function folded(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(IGNORED, "")
    .replaceAll("ß", "ss")
    .replaceAll("ς", "σ")
    .replace(UNSPACED_LETTER, " $& ")
    .replace(/[^\p{L}\p{N}\p{M}]+/gu, " ");
}

/** Split into words that keep their leading space, so that they join to the text again. */
export const splitWords = (text) => text.match(WORD) ?? [];

/** Normalise the text as the server does before storing it. */
export const oneLine = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ");
