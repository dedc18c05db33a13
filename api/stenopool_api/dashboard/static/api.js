// Requests to the API, their refusals, and carrying on through a lost connection.

import { key } from "./key.js";

const SILENCE_MS = 30_000; // A stream that misses three keep-alives is reopened.
const RETRY_MS = 2000;

/** Fires `lost` (with the refusal), `found` and `unauthorized`. */
export const connection = new EventTarget();

export class Refusal extends Error {
  constructor(status, problem, retryAfter) {
    super(
      problem?.message ??
        (status ? `The server answered with status ${status}.` : "The server does not answer."),
    );
    [this.status, this.code, this.param] = [status, problem?.code, problem?.param];
    this.passing = status === 0 || status === 429 || status >= 500;
    this.waitMs = 1000 * retryAfter || RETRY_MS;
  }
}

function authorization() {
  return {
    "Stenopool-Dashboard": "1",
    ...(key.get() && { Authorization: `Bearer ${key.get()}` }),
    ...(key.team() && { "Stenopool-Tenant": key.team() }),
  };
}

function refuse(status, text, retryAfter, sent) {
  let problem;
  try {
    problem = JSON.parse(text).error;
  } catch {
    // The reply is not JSON, but perhaps a proxy's error page.
  }
  const isCurrentKey = sent?.Authorization === authorization().Authorization;
  if (status === 401 && isCurrentKey) connection.dispatchEvent(new Event("unauthorized"));
  return new Refusal(status, problem, retryAfter);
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
  if (!reply.ok) throw refuse(reply.status, await reply.text(), reply.headers.get("Retry-After"), headers);
  return reply;
}

export async function get(path, query) {
  const reply = await request(path, { query, signal: AbortSignal.timeout(SILENCE_MS) });
  return reply.json().catch(() => Promise.reject(refuse(0)));
}

export async function post(path, json, headers) {
  const reply = await request(path, {
    method: "POST",
    json,
    headers,
    signal: AbortSignal.timeout(4 * SILENCE_MS),
  });
  return reply.json().catch(() => Promise.reject(refuse(0)));
}

/** Upload with XMLHttpRequest, because `fetch` reports no upload progress. */
export function upload(path, form, { headers, signal, onProgress = () => {} } = {}) {
  return new Promise((resolve, reject) => {
    const [sending, sent] = [new XMLHttpRequest(), { ...authorization(), ...headers }];
    sending.open("POST", `v1/${path}`);
    for (const header of Object.entries(sent)) sending.setRequestHeader(...header);
    signal?.addEventListener("abort", () => sending.abort());
    sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    sending.onloadend = () =>
      sending.status >= 200 && sending.status < 300
        ? resolve(JSON.parse(sending.response))
        : reject(refuse(sending.status, sending.response, null, sent));
    sending.send(form);
  });
}

/** Download through a blob, since a plain link would need the API key in its URL. */
export async function download(path, query, stem, extension) {
  const reply = await request(path, { query });
  const name = [stem, reply.headers.get("Stenopool-Partial") === "true" && "partial", extension];
  const href = URL.createObjectURL(await reply.blob());
  Object.assign(document.createElement("a"), { href, download: name.filter(Boolean).join(".") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Ask until the server has made what it answers 202 for, and resolve to that reply. */
export async function whenReady(signal, ask, onWait = () => {}) {
  for (;;) {
    const reply = await retryOnOutage(signal, ask, onWait);
    if (reply?.status !== 202) return reply;
    onWait();
    await pause(500);
  }
}

export function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

const failingCalls = new Set();

/** Retry `call` through an outage and return its result, or undefined if `signal` fires first. */
export async function retryOnOutage(signal, call, onOutage = () => {}) {
  try {
    while (!signal.aborted) {
      try {
        return await call();
      } catch (error) {
        if (!error.passing) throw error;
        if (signal.aborted) return;
        failingCalls.add(call);
        connection.dispatchEvent(new CustomEvent("lost", { detail: error }));
        onOutage();
        await pause(error.waitMs);
      }
    }
  } finally {
    if (failingCalls.delete(call) && !failingCalls.size) connection.dispatchEvent(new Event("found"));
  }
}

/** Call `refresh` periodically while the tab is visible. The returned function refreshes at once. */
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

/** Pass a job's events to `take` until `done`, from event `place.id` or segment `place.after`. Reconnects. */
export async function follow(signal, jobId, place, take) {
  while (!signal.aborted && !(await readEvents(signal, jobId, place, take))) await pause(RETRY_MS);
}

async function readEvents(signal, jobId, place, take) {
  const silence = new AbortController();
  const headers = place.id ? { "Last-Event-ID": place.id } : {};
  const stop = () => silence.abort();
  signal.addEventListener("abort", stop, { signal: silence.signal });
  const how = { query: { after: place.after }, headers, signal: silence.signal };
  const reply = await retryOnOutage(signal, () => request(`jobs/${jobId}/events`, how));
  if (!reply || reply.status === 204) return true;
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
