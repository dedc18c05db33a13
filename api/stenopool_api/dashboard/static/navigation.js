// Tracks the URL's fragment, which selects the page.

let current = location.hash;

/** Call `listener` when the address changes. `hashchange` would fire only after keystrokes already queued. */
export function onNavigation(listener) {
  addEventListener("popstate", () => {
    if (location.hash === current) return; // A link to the open page was followed.
    current = location.hash;
    listener();
  });
}

/** Give the open page another address, without calling the listener. */
export function replaceAddress(address) {
  history.replaceState(null, "", address);
  current = location.hash;
}
