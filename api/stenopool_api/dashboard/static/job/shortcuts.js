// Keyboard shortcuts. On a non-Latin layout, letters are matched by the key's physical position.

import { ask } from "../dialog.js";
import { h } from "../dom.js";

// Shortcuts with Ctrl also work while typing.
const WITH_CONTROL = [
  ["KeyK", "K", "toggle", "Play or pause"],
  ["KeyJ", "J", "back", "Step back 3 seconds"],
  ["Comma", ",", "slower", "Play slower"],
  ["Period", ".", "faster", "Play faster"],
  ["KeyD", "D", "nextDoubt", "Go to the next doubtful word"],
  ["KeyF", "F", "find", "Find"],
  ["KeyH", "H", "replace", "Replace everywhere"],
  ["KeyZ", "Z", "undo", "Undo. In a field, it undoes typing"],
];
const IN_TRANSCRIPT = [
  [" ", "Space", "toggle", "Play or pause"],
  ["ArrowLeft", "←", "back", "Step back 3 seconds"],
  ["ArrowUp", "↑", "previous", "Go to the previous segment"],
  ["ArrowDown", "↓", "next", "Go to the next segment"],
  ["Enter", "Enter", "edit", "Correct the segment"],
  ["s", "S", "giveSegment", "Say who speaks it"],
  ["n", "N", "rename", "Rename its speaker"],
  ["a", "A", "insert", "Add a missed sentence after it"],
  ["r", "R", "redactAll", "Redact a word everywhere"],
];
const IN_FIELD = [
  [null, "Enter", null, "Split at the caret. At the end, or after typing over a word, finish"],
  [null, "Backspace", null, "At the start, join to the segment before"],
  [null, "Esc", null, "Finish"],
];
const NUDGES = [
  [null, "Shift+← →", null, "Move the segment's start"],
  [null, "Ctrl+Shift+← →", null, "Move its end"],
];

/** `run` gets the name of a command, and for a nudge its `edge` and its direction. */
export function listenForShortcuts(transcript, signal, run) {
  const onKey = (event) => {
    const by = event.shiftKey && event.target === transcript && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by) {
      event.preventDefault();
      return run("nudge", { edge: event.ctrlKey || event.metaKey ? "end" : "start", by });
    }
    if (event.altKey || event.shiftKey || event.isComposing || document.querySelector("dialog")) return;
    const command = event.ctrlKey || event.metaKey ? withControl(event) : inTranscript(event, transcript);
    if (!command) return;
    event.preventDefault();
    run(command);
  };
  addEventListener("keydown", onKey, { signal });
}

function withControl({ key, code, metaKey, target }) {
  // Match by character where possible, since a Latin layout such as QWERTZ moves the letters.
  const isPressed = ([place, sign]) => (/^[ -~]$/.test(key) ? key.toUpperCase() === sign : code === place);
  const command = WITH_CONTROL.find(isPressed)?.[2];
  if (command === "undo" && target.matches("input, textarea")) return null;
  return !metaKey || ["undo", "find"].includes(command) ? command : null;
}

function inTranscript({ key, code, target }, transcript) {
  const pressed = /^\P{ASCII}$/u.test(key) ? code.replace("Key", "").toLowerCase() : key;
  return target === transcript && IN_TRANSCRIPT.find(([own]) => own === pressed)?.[2];
}

export function showShortcuts() {
  const list = (shortcuts, modifier) =>
    h(
      "dl.facts",
      shortcuts.map(([, sign, , meaning]) => [h("dt", h("kbd", modifier, sign)), h("dd", meaning)]),
    );
  return ask(
    "Keys",
    [
      h("p.soft", "Anywhere, also while typing"),
      list(WITH_CONTROL, "Ctrl+"),
      h("p.soft", "In the transcript"),
      list([...IN_TRANSCRIPT, ...NUDGES]),
      h("p.soft", "While correcting a segment"),
      list(IN_FIELD),
    ],
    { dismiss: "Close" },
  );
}
