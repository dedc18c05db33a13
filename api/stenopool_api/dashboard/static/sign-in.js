import { request } from "./api.js";
import { h } from "./dom.js";
import { key } from "./key.js";

const OUTCOMES = {
  refused: "The identity provider did not sign you in.",
  no_access: "Your account belongs to no team here. Ask the operator.",
};

export function signInPage(main, cause, proceed, hasProvider) {
  const outcome = /[?&]login=(\w+)/.exec(location.hash)?.[1];
  const next = !outcome && /^#\/[\w/?&=%.+~*-]{0,1000}$/.test(location.hash) ? location.hash : "#/";
  const href = `auth/login?${new URLSearchParams({ next })}`;
  const provider = hasProvider && h("a.button.primary", { href }, "Sign in with your organisation");
  cause ||= Object.hasOwn(OUTCOMES, outcome) && OUTCOMES[outcome];
  const typed = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const remember = h("input", { type: "checkbox" });
  const complaint = h("p.notice.failed", { role: "alert", hidden: true });
  const onsubmit = async (event) => {
    event.preventDefault();
    const shown = typed.value.trim().replace(/^Bearer\s+/i, "");
    try {
      if (!/^[ -~]+$/.test(shown)) throw Object.assign(new Error(), { status: 401 });
      await request("models", { headers: { Authorization: `Bearer ${shown}` } });
      key.set(shown, remember.checked);
      proceed();
    } catch (error) {
      complaint.textContent = error.status === 401 ? "This server knows no such key." : error.message;
      complaint.hidden = false;
    }
  };
  document.title = "Sign in · Stenopool";
  main.append(
    h(
      "form.card.sign-in",
      { onsubmit },
      h("h1", "Sign in"),
      Boolean(cause) && h("p.notice", { role: "alert" }, cause),
      provider,
      h(
        "p.soft",
        provider ? "Or use an API key. " : "This server needs an API key. ",
        "The operator makes one with ",
        h("code", "stenopool keys create"),
        ".",
      ),
      h("label", "API key", typed),
      h("label.check", remember, "Keep it in this browser"),
      complaint,
      h("button", { class: !provider && "primary" }, "Sign in"),
    ),
  );
  (provider || typed).focus();
}
