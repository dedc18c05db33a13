// Comparing text as people expect: whatever its case, its accents and its punctuation.

const UNSPACED = "\\u0e00-\\u109f\\u1780-\\u17ff\\u3040-\\u30ff\\u3400-\\u9fff";
const UNSPACED_LETTER = new RegExp(`[${UNSPACED}]`, "g");
const WORD = new RegExp(`\\s*(?:[${UNSPACED}]|[^\\s${UNSPACED}]+)`, "g");
// Accents, the vowel points of Hebrew and Arabic, apostrophes, invisible marks and the commas in numbers.
const IGNORED =
  /[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u064b-\u0655\u0670'’\u00ad\u0640\u200b-\u200f]|(?<=\d),(?=\d{3})/g;
// The server's search folds these letters in the same way.
const PLAIN_LETTERS = { ß: "ss", ς: "σ", ı: "i", ø: "o", œ: "oe", æ: "ae", đ: "d", ð: "d", þ: "th", ł: "l" };
const SPECIAL_LETTER = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");
const TOKEN = new RegExp(
  `[${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}]|(?<=\\d),(?=\\d{3})|(?<=\\p{L})['’](?![sS]\\b)(?=\\p{L}))+`,
  "gu",
);
const TERM = /(?<!\S)([-−–](?!\d))?(?:["“„«]([^"“”„«»]*)["“”»]?(\*?)|(\S+))/g;

/** Return the text's letters and digits in lower case, with one space for each run of anything else. */
export function folded(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(IGNORED, "")
    .replace(SPECIAL_LETTER, (letter) => PLAIN_LETTERS[letter])
    .replace(UNSPACED_LETTER, " $& ")
    .replace(/[^\p{L}\p{N}\p{M}]+/gu, " ");
}

/** Return where a search's terms occur in a text, in order, each as the offsets of its start and its end. */
export function matchesIn(text, query) {
  const bare = (part) => folded(part).replaceAll(" ", "");
  const tokens = [...text.matchAll(TOKEN)].map((token) => ({ ...token, bare: bare(token[0]) }));
  const ranges = [];
  for (const [whole, isExcluded, phrase, star, word] of query.matchAll(TERM)) {
    const [wanted, isPrefix] = [bare(phrase ?? word), star || word?.endsWith("*")];
    if (isExcluded || whole === "OR" || !wanted) continue;
    tokens.forEach((first, place) => {
      let [joined, last] = [first.bare, place];
      while (joined.length < wanted.length && wanted.startsWith(joined) && tokens[last + 1])
        joined += tokens[++last].bare;
      // A phrase may run on into the next segment.
      const runsOn = phrase && last === tokens.length - 1 && wanted.startsWith(joined);
      if (joined === wanted || runsOn || (isPrefix && joined.startsWith(wanted)))
        ranges.push([first.index, tokens[last].index + tokens[last][0].length]);
    });
  }
  return ranges.sort(([one], [other]) => one - other);
}

/** Split into words that keep their leading space, so that they join to the text again. */
export const splitWords = (text) => text.match(WORD) ?? [];

/** Normalise the text as the server does before storing it. */
export const oneLine = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ");
