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
  history.replaceState(history.state, "", address);
  current = location.hash;
}

/** Mark the open address as this team's, and say whether it was another's, whose words it may hold. */
export function claimAddress(team) {
  const owner = history.state?.team;
  history.replaceState({ team }, "");
  return Boolean(owner) && owner !== team;
}
