import { failureCard, steering } from "./actions.js";
import { get, poll } from "./api.js";
import { h, show } from "./dom.js";
import { replaceAddress } from "./navigation.js";
import { card, empty, jobTable, link, named, pager, stateFilter, submitLink } from "./parts.js";
import { spaced } from "./words.js";

const TYPING_MS = 250;

export function jobsPage(page) {
  const { query } = page;
  const [filters, results] = [h("div.filters"), h("div.stack")];
  const search = h("input", {
    type: "search",
    placeholder: "Name or folder",
    "aria-label": "Filter by name",
    value: query.name,
    autocomplete: "off",
  });
  const batches = h("select", { "aria-label": "Filter by batch" }, h("option", { value: "" }, "Any batch"));
  page.main.append(h("div.heading", h("h1", "Jobs"), h("div.filters", filters, batches, search)), results);

  const refresh = poll(page, async () => {
    const asked = { ...query };
    const withFailures = !asked.cursor && !asked.name && (asked.state ?? "failed") === "failed";
    const [jobs, failures] = await Promise.all([
      get("jobs", asked),
      withFailures && get("failures", { batch: asked.batch }),
    ]);
    const causes = failures ? failures.data.filter(({ code }) => code === (asked.error ?? code)) : [];
    const chip =
      asked.error &&
      h(
        "a.button",
        { href: link("jobs", { ...asked, error: null, cursor: null }), title: "Show every cause" },
        spaced(asked.error),
        " ×",
      );
    show(filters, chip, stateFilter("jobs", asked));
    show(
      results,
      failureCard(causes, asked.batch, refresh),
      card(
        null,
        jobs.data.length ? jobTable(jobs.data, (job) => steering("jobs", job, refresh)) : nothing(asked),
      ),
      pager("jobs", asked, jobs.next_cursor),
    );
  });

  // Filter without navigating, since a new page would take the focus from the field.
  const narrow = (name, value) => {
    Object.assign(query, { [name]: value, cursor: null });
    replaceAddress(link("jobs", query));
    refresh();
  };
  let typing;
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => page.signal.aborted || narrow("name", search.value.trim()), TYPING_MS);
  };
  batches.onchange = () => narrow("batch", batches.value);
  offerBatches(batches, query.batch).catch(() => (batches.hidden = true));
}

async function offerBatches(select, chosen) {
  const { data } = await get("batches");
  if (chosen && !data.some(({ id }) => id === chosen))
    data.push(await get(`batches/${encodeURIComponent(chosen)}`));
  select.append(...data.map(({ id, name }) => h("option", { value: id, selected: id === chosen }, name)));
  select.hidden = !data.length;
}

function nothing(query) {
  if (Object.values(query).some(Boolean)) {
    return empty(
      ["No job fits", Boolean(query.name) && [" “", named(query.name), "”"]],
      h("a.button", { href: link("jobs") }, "Show all jobs"),
    );
  }
  return empty("There are no jobs yet", submitLink("Submit a recording"));
}
