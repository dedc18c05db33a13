// Questions that the user must answer before going on.

import { h } from "./dom.js";

/** Show a dialog. Resolves to its fields, including a named button that was pressed, or to null if dismissed. */
export function ask(title, content, { confirm, dismiss = "Cancel", danger = false } = {}) {
  return new Promise((resolve) => {
    // Do not wait for the `close` event, which fires only after keystrokes that are already queued.
    const end = (answer) => {
      dialog.close();
      dialog.remove();
      resolve(answer);
    };
    const onsubmit = (event) => {
      event.preventDefault();
      end(Object.fromEntries(new FormData(event.target, event.submitter)));
    };
    const buttons = h(
      "div.buttons",
      h("button", { type: "button", onclick: () => end(null), autofocus: danger }, dismiss),
      confirm && h("button", { class: danger ? "danger" : "primary" }, confirm),
    );
    const dialog = h(
      "dialog",
      { "aria-label": title },
      h("form.stack", { onsubmit }, h("h2", title), content, buttons),
    );
    dialog.oncancel = dialog.onclose = () => end(null);
    document.body.append(dialog);
    dialog.showModal();
  });
}

export function dismissDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
