// An OpenID Connect provider on loopback. Any password signs in, and "ada+sales+legal" is in those two groups.

import { createRequire } from "node:module";

const { modules, port, callback, keys } = JSON.parse(process.argv[2]);
const { default: Provider } = await import(createRequire(modules).resolve("oidc-provider"));
const resource = { scope: "", audience: "stenopool", accessTokenFormat: "jwt" };
const forServices = { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };

const provider = new Provider(`http://localhost:${port}`, {
  clients: [
    { client_id: "stenopool", client_secret: "secret", redirect_uris: [callback] },
    { client_id: "crm", client_secret: "secret", ...forServices },
  ],
  jwks: { keys },
  pkce: { required: () => true },
  claims: { email: ["email"], profile: ["groups"] },
  extraTokenClaims: (_, token) => (token.clientId === "crm" ? { groups: ["sales"] } : {}),
  features: {
    clientCredentials: { enabled: true },
    resourceIndicators: { getResourceServerInfo: () => resource },
  },
  findAccount(_, sub) {
    const [name, ...groups] = sub.split("+");
    return { accountId: sub, claims: () => ({ sub, email: `${name}@example.com`, groups }) };
  },
});
// Its own pages would load a font from the web.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\([^)]*\);/g, "");
});
provider.listen(port, "127.0.0.1");
