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
  ["Enter", "Enter", "edit", "Correct the segment. Enter or Esc ends that"],
];

/** `run` gets the name of a command. */
export function listenForShortcuts(transcript, signal, run) {
  const onKey = (event) => {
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

function inTranscript({ key, target }, transcript) {
  return target === transcript && IN_TRANSCRIPT.find(([own]) => own === key)?.[2];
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
      list(IN_TRANSCRIPT),
    ],
    { dismiss: "Close" },
  );
}
