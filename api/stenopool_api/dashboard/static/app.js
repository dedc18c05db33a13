// Which page is shown. A page is a function of {main, id, query, signal, fail}, and ends when `signal` fires.

import { connection, key } from "./api.js";
import { batchPage, batchesPage } from "./batches.js";
import { h } from "./dom.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { overviewPage } from "./overview.js";
import { empty, link } from "./parts.js";
import { signInPage } from "./sign-in.js";
import { submitPage } from "./submit.js";

const LISTS = { overview: overviewPage, jobs: jobsPage, batches: batchesPage, submit: submitPage };
const SINGLES = { jobs: jobPage, batches: batchPage };

const banner = document.getElementById("connection");
const signOut = document.getElementById("sign-out");
let needsKey = document.documentElement.dataset.access === "key";
let leaving = new AbortController();
let signingIn = false;

function route() {
  const address = new URL(location.hash.slice(1).replace(/^\/*/, "/"), location.origin);
  const [name, id] = address.pathname.slice(1).split("/");
  const pages = id ? SINGLES : LISTS;
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  // A new element, so that a late reply to the last page draws nowhere.
  const main = h("div.page");
  const fail = (error) =>
    main.replaceChildren(empty(error.message, h("a.button", { href: link("") }, "To the overview")));
  document.querySelector("main").replaceChildren(main);
  signingIn = needsKey && !key.get();
  signOut.hidden = !key.get();
  document.querySelector("header nav").hidden = signingIn;
  for (const tab of document.querySelectorAll("[data-page]")) {
    tab.ariaCurrent = tab.dataset.page === (name || "overview") ? "page" : null;
    if (tab.ariaCurrent) document.title = `${tab.textContent} · Stenopool`;
  }
  if (signingIn) signInPage(main, route);
  else if (Object.hasOwn(pages, name || "overview"))
    pages[name || "overview"]({ main, id, query: Object.fromEntries(address.searchParams), signal, fail });
  else fail(new Error("There is no such page."));
}

function askForKey() {
  key.forget();
  needsKey = true;
  if (!signingIn) route();
}

connection.addEventListener("unauthorized", askForKey);
connection.addEventListener("found", () => (banner.hidden = true));
connection.addEventListener("lost", ({ detail }) => {
  const cause = detail.status === 429 ? detail.message : "The connection to the server is lost.";
  Object.assign(banner, { textContent: `${cause} Trying again…`, hidden: false });
});
signOut.onclick = askForKey;
addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
  if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
});
// A file that misses the drop zone would replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
route();
