// A certified OpenID provider, `oidc-provider`, on loopback. It can be made to lie.
const { generateKeyPairSync, sign } = require("node:crypto");
const { createServer } = require("node:http");
const { Provider } = require("oidc-provider");

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

/** The same ID token with other claims, and a true signature. */
function reissue(token, claims) {
  const [header, payload] = token.split(".");
  const changed = { ...JSON.parse(Buffer.from(payload, "base64url")), ...claims };
  const signed = `${header}.${Buffer.from(JSON.stringify(changed)).toString("base64url")}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

/** Its own pages would load a font from the internet. */
function withoutFonts(page) {
  return page.replace(/@import url\([^)]*\);/g, "");
}

/** Starts it for the hub at `hub`. Change `groups` by person, and set `lie` to claims. */
async function startProvider(hub) {
  const server = createServer();
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  server.unref();
  // Another host name than the hub's, so that the browser takes it for another site.
  const issuer = `http://localhost:${server.address().port}`;
  const state = { issuer, groups: {}, lie: null };
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: "headwater",
        client_secret: "only for tests: +/%",
        redirect_uris: [`${hub}/sign-in/oidc/callback`],
        grant_types: ["authorization_code", "refresh_token"],
      },
    ],
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    claims: { openid: ["sub"], profile: ["preferred_username"], groups: ["groups"] },
    findAccount: (_, sub) =>
      state.groups[sub] && {
        accountId: sub,
        claims: () => ({ sub, preferred_username: sub, groups: state.groups[sub] }),
      },
  });
  provider.use(async (context, next) => {
    await next();
    if (context.path === "/favicon.ico") context.status = 204;
    if (typeof context.body === "string") context.body = withoutFonts(context.body);
    if (state.lie && context.body?.id_token) {
      context.body.id_token = reissue(context.body.id_token, state.lie);
    }
  });
  server.on("request", provider.callback());
  return state;
}

module.exports = { startProvider };
