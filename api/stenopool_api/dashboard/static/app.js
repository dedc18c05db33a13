// The router. A page is a function of {main, id, query, signal, fail}, and ends when `signal` fires.

import { button } from "./actions.js";
import { connection, get, retryOnOutage } from "./api.js";
import { batchPage, batchesPage } from "./batches.js";
import { dismissDialogs } from "./dialog.js";
import { h, show } from "./dom.js";
import { stopSaving } from "./job/edit-queue.js";
import { jobPage } from "./job/page.js";
import { jobsPage } from "./jobs.js";
import { hasLogin, key, mayWrite } from "./key.js";
import { claimAddress, onNavigation, replaceAddress } from "./navigation.js";
import { overviewPage } from "./overview.js";
import { empty, link, named } from "./parts.js";
import { auditPage, usagePage } from "./records.js";
import { searchPage } from "./search.js";
import { signInPage } from "./sign-in.js";
import { discardSubmission, submitPage } from "./submit/page.js";
import { voicesPage } from "./voices.js";
import { watchesPage } from "./watches.js";

const LISTS = {
  overview: overviewPage,
  jobs: jobsPage,
  batches: batchesPage,
  search: searchPage,
  submit: submitPage,
  watches: watchesPage,
  voices: voicesPage,
  usage: usagePage,
  audit: auditPage,
};
const SINGLES = { jobs: jobPage, batches: batchPage };

const [banner, account] = ["connection", "account"].map((id) => document.getElementById(id));
const { access } = document.documentElement.dataset;
// Under single sign-on only the server can tell whether the browser has a login.
let needsKey = access === "key";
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
  if (signingIn) return signInPage(main, cause, route, access === "sso");
  try {
    const tenant = key.tenant ?? (await retryOnOutage(signal, () => get("tenant")));
    if (signal.aborted) return;
    key.tenant = tenant;
    if (hasLogin()) key.chooseTeam(tenant.name);
    if (claimAddress(tenant.name) && address.search && !id) {
      replaceAddress(link(first));
      address.search = "";
    }
    drawHeader(name);
    if (name === "submit" && !mayWrite()) throw new Error("You may read and listen here, but not submit.");
    if (!Object.hasOwn(pages, name)) throw new Error("There is no such page.");
    pages[name]({ main, id, query: Object.fromEntries(address.searchParams), signal, fail });
  } catch (error) {
    if (error.code === "no_access" && !key.tenant) return signOut(error.message);
    fail(error);
  }
}

function drawHeader(pageName) {
  document.querySelector("header nav").hidden = signingIn;
  for (const tab of document.querySelectorAll("[data-page]")) {
    tab.hidden = tab.dataset.page === "submit" && !(key.tenant && mayWrite());
    tab.ariaCurrent = tab.dataset.page === pageName ? "page" : null;
    if (!tab.ariaCurrent) continue;
    document.title = `${tab.textContent} · Stenopool`;
    tab.parentNode.scrollLeft += tab.getBoundingClientRect().left - innerWidth / 2; // A phone shows only some.
  }
  const { name, tenants, actor } = key.tenant ?? {};
  const team =
    key.tenant &&
    h(
      "span.team",
      { title: actor },
      tenants.length > 1 ? teamChoice(name, tenants) : named(name),
      !mayWrite() && h("span.soft", " read-only"),
    );
  show(account, (key.get() || hasLogin()) && [team, button("Sign out", endLogin, { class: "quiet" })]);
}

function teamChoice(current, tenants) {
  const onchange = ({ target }) => {
    key.chooseTeam(target.value);
    key.tenant = null;
    for (const stop of [discardSubmission, stopSaving]) stop();
    replaceAddress(link(""));
    route();
  };
  const option = (name) => h("option", { selected: name === current }, name);
  return h("select", { onchange, "aria-label": "Team" }, tenants.map(option));
}

async function endLogin() {
  if (hasLogin() && !(await fetch("auth/logout", { method: "POST" })).ok)
    throw new Error("The server could not sign you out. Try again.");
  signOut();
}

function signOut(cause) {
  const causes = [cause, discardSubmission(), stopSaving()];
  key.forget();
  needsKey = true;
  if (!signingIn) route(causes.filter(Boolean).join(" "));
}

connection.addEventListener("unauthorized", () =>
  signOut(
    key.get()
      ? "Your key is no longer accepted. It may have been revoked."
      : hasLogin() && "Your sign-in has ended.",
  ),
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
