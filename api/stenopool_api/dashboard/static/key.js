// This tab's API key. It is read once, so that signing in elsewhere never changes this tab's tenant.

const NAME = "stenopool-key";
let current = sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

export const key = {
  /** The key's tenant, once the server has named it. */
  tenant: null,
  get: () => current,
  set(value, remember) {
    (remember ? localStorage : sessionStorage).setItem(NAME, (current = value));
  },
  forget() {
    for (const storage of [sessionStorage, localStorage])
      if (storage.getItem(NAME) === current) storage.removeItem(NAME);
    [current, key.tenant] = [null, null];
  },
  onForgottenElsewhere(listener) {
    addEventListener(
      "storage",
      (event) => event.key === NAME && current && event.oldValue === current && listener(),
    );
  },
};

export const mayWrite = () => !key.tenant.read_only;
export const seesAllTeams = () => Boolean(current) && key.tenant.admin;
