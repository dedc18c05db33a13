// This tab's API key, or the team that it has chosen under a login. Another tab never changes either.

const [NAME, TEAM] = ["stenopool-key", "stenopool-team"];
let current = sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);
if (current) sessionStorage.setItem(NAME, current);

export const key = {
  /** The caller's tenant, once the server has named it. */
  tenant: null,
  get: () => current,
  set(value, remember) {
    sessionStorage.setItem(NAME, (current = value));
    if (remember) localStorage.setItem(NAME, value);
  },
  /** Someone who has signed in with single sign-on may belong to several teams. */
  team: () => sessionStorage.getItem(TEAM),
  chooseTeam: (name) => sessionStorage.setItem(TEAM, name),
  forget() {
    if (localStorage.getItem(NAME) === current) localStorage.removeItem(NAME);
    for (const name of [NAME, TEAM]) sessionStorage.removeItem(name);
    [current, key.tenant] = [null, null];
  },
  onForgottenElsewhere(listener) {
    addEventListener("storage", ({ key: name, oldValue, newValue }) => {
      if (name === NAME && current && oldValue === current && newValue === null) listener();
    });
  },
};

export const mayWrite = () => !key.tenant.read_only;
export const hasLogin = () => key.tenant?.tenants.length > 0;
export const seesAllTeams = () => (Boolean(current) || hasLogin()) && key.tenant.admin;
