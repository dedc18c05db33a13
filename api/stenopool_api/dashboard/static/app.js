// The router. A page is a function of {main, id, query, signal, fail}, and ends when `signal` fires.

import { connection, get, retryOnOutage } from "./api.js";
import { batchPage, batchesPage } from "./batches.js";
import { dismissDialogs } from "./dialog.js";
import { h, show } from "./dom.js";
import { stopSaving } from "./job/edit-queue.js";
import { jobPage } from "./job/page.js";
import { jobsPage } from "./jobs.js";
import { key, mayWrite } from "./key.js";
import { onNavigation } from "./navigation.js";
import { overviewPage } from "./overview.js";
import { empty, link, named } from "./parts.js";
import { searchPage } from "./search.js";
import { signInPage } from "./sign-in.js";
import { discardSubmission, submitPage } from "./submit/page.js";

const LISTS = {
  overview: overviewPage,
  jobs: jobsPage,
  batches: batchesPage,
  search: searchPage,
  submit: submitPage,
};
const SINGLES = { jobs: jobPage, batches: batchPage };

const [banner, account] = ["connection", "account"].map((id) => document.getElementById(id));
let needsKey = document.documentElement.dataset.access === "key";
let leaving = new AbortController();
let signingIn = false;

/** `cause` says why the user has to sign in again. */
async function route(cause) {
  const address = new URL(location.hash.slice(1).replace(/^\/*/, "/"), location.origin);
  const [first, id] = address.pathname.slice(1).split("/");
  const [name, pages] = [first || "overview", id ? SINGLES : LISTS];
  leaving.abort();
  dismissDialogs();
  const { signal } = (leaving = new AbortController());
  // Each page gets a new element, so that a late reply to the previous page is not shown.
  const main = h("div.page");
  const fail = (error) =>
    main.replaceChildren(empty(error.message, h("a.button", { href: link("") }, "To the overview")));
  document.querySelector("main").replaceChildren(main);
  signingIn = needsKey && !key.get();
  drawHeader(name);
  if (signingIn) return signInPage(main, cause, route);
  try {
    const tenant = key.tenant ?? (await retryOnOutage(signal, () => get("tenant")));
    if (signal.aborted) return;
    key.tenant = tenant;
    drawHeader(name);
    if (!Object.hasOwn(pages, name)) throw new Error("There is no such page.");
    pages[name]({ main, id, query: Object.fromEntries(address.searchParams), signal, fail });
  } catch (error) {
    fail(error);
  }
}

function drawHeader(pageName) {
  document.querySelector("header nav").hidden = signingIn;
  for (const tab of document.querySelectorAll("[data-page]")) {
    tab.hidden = tab.dataset.page === "submit" && Boolean(key.tenant) && !mayWrite();
    tab.ariaCurrent = tab.dataset.page === pageName ? "page" : null;
    if (tab.ariaCurrent) document.title = `${tab.textContent} · Stenopool`;
  }
  const team =
    key.tenant && h("span.team", named(key.tenant.name), !mayWrite() && h("span.soft", " read-only"));
  show(account, key.get() && [team, h("button.quiet", { onclick: () => signOut() }, "Sign out")]);
}

function signOut(cause) {
  const causes = [cause, discardSubmission(), stopSaving()];
  key.forget();
  needsKey = true;
  if (!signingIn) route(causes.filter(Boolean).join(" "));
}

connection.addEventListener("unauthorized", () =>
  signOut(key.get() && "Your key is no longer accepted. It may have been revoked."),
);
key.onForgottenElsewhere(() => signOut("You were signed out in another tab."));
connection.addEventListener("found", () => (banner.hidden = true));
connection.addEventListener("lost", ({ detail }) => {
  const cause = detail.status ? detail.message : "The connection to the server is lost.";
  Object.assign(banner, { textContent: `${cause} Trying again…`, hidden: false });
});
onNavigation(() => {
  route();
  scrollTo(0, 0);
  if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
});
// By default, the browser would open a file that is dropped outside the drop zone.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
route();
