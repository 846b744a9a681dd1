// Configures `oidc-provider` for the tests. A login is NAME+GROUP+GROUP, and takes any password.
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const [port, secret] = process.argv.slice(2);
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const claimsOf = (login) => {
  const [name, ...groups] = login.split("+");
  return { email: `${name}@bank.example`, email_verified: name !== "unverified", groups };
};
// A native client may be sent back to any port of loopback.
const redirect_uris = ["127.0.0.1", "localhost"].map((host) => `http://${host}/sign-in/callback`);
const client = { application_type: "native", redirect_uris };

new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    { ...client, client_id: "memvet", client_secret: secret },
    { ...client, client_id: "terminal", token_endpoint_auth_method: "none" },
  ],
  jwks: { keys: [key] },
  cookies: { keys: [secret] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  findAccount: (_, login) => ({ accountId: login, claims: () => ({ sub: login, ...claimsOf(login) }) }),
  extraTokenClaims: (_, token) => claimsOf(token.accountId),
  features: {
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({ scope: "api", audience, accessTokenFormat: "jwt" }),
    },
  },
}).listen(Number(port), "127.0.0.1");
