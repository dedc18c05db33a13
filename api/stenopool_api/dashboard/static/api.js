// Requests to the API: the key, refusals, and carrying on through a lost connection.

const KEY = "stenopool-key";
const SILENCE_MS = 30_000; // Three of a stream's keep-alives.
const RETRY_MS = 2000;

/** Fires `lost` (with the refusal), `found` and `unauthorized`. */
export const connection = new EventTarget();

export class Refusal extends Error {
  constructor(status, problem, retryAfter) {
    super(
      problem?.message ??
        (status ? `The server answered with status ${status}.` : "The server does not answer."),
    );
    [this.status, this.param] = [status, problem?.param];
    this.passing = [0, 429, 502, 503, 504].includes(status);
    this.waitMs = 1000 * retryAfter || RETRY_MS;
  }
}

export const key = {
  get: () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  set: (value, remember) => (remember ? localStorage : sessionStorage).setItem(KEY, value),
  forget: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY)),
};

function authorization() {
  return key.get() ? { Authorization: `Bearer ${key.get()}` } : {};
}

function refuse(status, text, retryAfter) {
  let problem;
  try {
    problem = JSON.parse(text).error;
  } catch {
    // A proxy's own page.
  }
  const refusal = new Refusal(status, problem, retryAfter);
  if (status === 401) connection.dispatchEvent(new Event("unauthorized"));
  return refusal;
}

export async function request(path, { query = {}, json, headers, ...how } = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const body = json && JSON.stringify(json);
  headers = { ...authorization(), ...(json && { "Content-Type": "application/json" }), ...headers };
  const reply = await fetch(`v1/${path}${search.size ? `?${search}` : ""}`, { ...how, headers, body }).catch(
    () => {
      throw refuse(0);
    },
  );
  if (!reply.ok) throw refuse(reply.status, await reply.text(), reply.headers.get("Retry-After"));
  connection.dispatchEvent(new Event("found"));
  return reply;
}

export async function get(path, query) {
  const reply = await request(path, { query, signal: AbortSignal.timeout(SILENCE_MS) });
  return reply.json().catch(() => Promise.reject(refuse(0)));
}

export async function post(path, json) {
  return (await request(path, { method: "POST", json })).json();
}

/** `fetch` cannot tell how far an upload is. */
export function upload(path, form, onProgress) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", `v1/${path}`);
    for (const header of Object.entries(authorization())) sending.setRequestHeader(...header);
    sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    sending.onloadend = () =>
      sending.status === 202
        ? resolve(JSON.parse(sending.response))
        : reject(refuse(sending.status, sending.response));
    sending.send(form);
  });
}

/** Through a blob, since a plain link would need the key in its address. */
export async function download(path, query, name) {
  const href = URL.createObjectURL(await (await request(path, { query })).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** The call's result, once any outage is over. Undefined if the page was left first. */
export async function retryOnOutage(signal, call) {
  while (!signal.aborted) {
    try {
      return await call();
    } catch (error) {
      if (!error.passing) throw error;
      if (!signal.aborted) connection.dispatchEvent(new CustomEvent("lost", { detail: error }));
      await pause(error.waitMs);
    }
  }
}

/** Call `refresh` now and then while the page is looked at. Gives a function that calls it at once. */
export function poll(page, refresh, everyMs = 2000) {
  let wake, due;
  (async () => {
    while (!page.signal.aborted) {
      due = false;
      await retryOnOutage(page.signal, refresh);
      do {
        if (!due) await new Promise((resolve) => setTimeout((wake = resolve), everyMs));
      } while (document.hidden && !due && !page.signal.aborted);
    }
  })().catch(page.fail);
  return () => {
    due = true;
    wake?.();
  };
}

/** Give a job's events to `take`, from `place.id` up to `done`, resuming after any break. */
export async function follow(signal, jobId, place, take) {
  while (!signal.aborted && !(await retryOnOutage(signal, () => readEvents(signal, jobId, place, take)))) {
    await pause(RETRY_MS);
  }
}

async function readEvents(signal, jobId, place, take) {
  const silence = new AbortController();
  const headers = place.id ? { "Last-Event-ID": place.id } : {};
  const stop = () => silence.abort();
  const reply = await request(`jobs/${jobId}/events`, { headers, signal: silence.signal });
  if (reply.status === 204) return true;
  signal.addEventListener("abort", stop, { signal: silence.signal });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let [unfinished, ended] = ["", false];
  while (!signal.aborted) {
    const timer = setTimeout(stop, SILENCE_MS);
    const { value } = await reader.read().catch(() => ({}));
    clearTimeout(timer);
    if (value === undefined) break;
    const messages = (unfinished + value).split("\n\n");
    unfinished = messages.pop();
    for (const [, id, name, data] of messages.map(
      (text) => /^id: (.*?)\nevent: (.*?)\ndata: (.*)$/s.exec(text) ?? [],
    )) {
      if (!id) continue;
      [place.id, ended] = [id, name === "done"];
      take(name, JSON.parse(data));
    }
  }
  stop();
  return ended;
}
