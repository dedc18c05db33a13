// An audio element cannot send a header, so the API key goes in a cookie scoped to the audio's path.

import { key } from "../key.js";

const SECONDS = 300; // The cookie is renewed while in use, and expires soon after a tab crashes.

/** Keep the cookie for this address until `signal` fires or the tab is left. */
export function lendKey(address, signal) {
  const { pathname, protocol } = new URL(address, location);
  const tabs = new BroadcastChannel(pathname);
  const write = (value) => {
    const how = [`path=${pathname}`, "samesite=strict", `max-age=${value ? SECONDS : 0}`];
    if (protocol === "https:") how.push("secure");
    document.cookie = [`stenopool_key=${encodeURIComponent(value)}`, ...how].join("; ");
  };
  const lend = () => write(key.get() ?? "");
  const withdraw = () => {
    write("");
    tabs.postMessage("withdrawn"); // Another tab may have the same job open.
  };
  const renewing = setInterval(lend, 100 * SECONDS);
  tabs.onmessage = lend;
  addEventListener("pageshow", lend, { signal });
  addEventListener("pagehide", withdraw, { signal });
  signal.addEventListener("abort", () => {
    clearInterval(renewing);
    withdraw();
    tabs.close();
  });
  lend();
}
