// Single sign-on, on a hub that has the members-only skill @platform/pdf.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const { mkdtempSync, readFileSync, rmSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { createInterface } = require("node:readline");
const { enter, hub, inBrowser, part, setupLink } = require("./browser.cjs");
const { startProvider } = require("./provider.cjs");

const CALLBACK = `${hub}/sign-in/oidc/callback`;

async function set(admin, key, value) {
  await admin.goto(`${hub}/settings`);
  await admin.getByLabel(key, { exact: true }).fill(value);
  await admin.getByLabel(key, { exact: true }).press("Enter");
  await admin.getByText(`${key} = ${value}`).waitFor();
}

/** A browser that nobody has used, at the hub's `path`. */
async function stranger(admin, path = "/sign-in") {
  const page = await admin.context().browser().newPage();
  await page.goto(hub + path);
  return page;
}

/** Goes through the provider's pages, as far as its last button. */
async function authenticate(page, name) {
  await page.getByPlaceholder("Enter any login").fill(name);
  await page.getByPlaceholder("and password").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  return page.getByRole("button", { name: "Continue" });
}

async function signIn(page, name) {
  await page.getByRole("link", { name: "Use single sign-on" }).click();
  await (await authenticate(page, name)).click();
  await page.waitForURL(`${hub}/**`);
  return page;
}

/** The address that the provider sends this browser back to. It is not opened. */
async function replyFor(page, name) {
  await page.getByRole("link", { name: "Use single sign-on" }).click();
  await (await authenticate(page, name)).waitFor();
  const hop = { maxRedirects: 0 };
  let reply = await page.request.post(page.url(), { form: { prompt: "consent" }, ...hop });
  while (!reply.headers().location.startsWith(CALLBACK)) {
    reply = await page.request.get(reply.headers().location, hop);
  }
  return new URL(reply.headers().location);
}

async function assertRefused(page, why) {
  assert.match(await page.getByRole("alert").innerText(), why);
  assert.equal((await page.request.get(`${hub}/api/v1/tokens`)).status(), 401);
}

async function seesTheSkill(page) {
  return (await page.goto(`${hub}/skills/platform/pdf`)).ok();
}

const parts = {
  async groups(admin, provider) {
    provider.groups.dev = ["sales"];
    const first = await signIn(await stranger(admin, "/teams"), "dev");
    await first.getByText("You are in no team").waitFor();
    assert.equal(await seesTheSkill(first), false);
    await first.goto(`${hub}/account`);
    await first.getByText("The hub asks it by itself").waitFor();

    provider.groups.dev = ["sales", "engineers"];
    assert.equal(await seesTheSkill(await signIn(await stranger(admin), "dev")), true);
    await admin.goto(`${hub}/teams/platform`);
    await admin.getByText("reviewer through a group").waitFor();

    provider.groups.dev = [];
    assert.equal(await seesTheSkill(await signIn(await stranger(admin), "dev")), false);
    assert.equal(await seesTheSkill(first), false);
  },

  async "wrong-replies"(admin, provider) {
    provider.groups.dev = ["engineers"];
    for (const [lie, why] of [
      [{ nonce: "another" }, /nonce/],
      [{ aud: "another" }, /audience/],
      [{ iss: "https://another.example" }, /issuer/],
      [{ exp: 1_000_000_000 }, /Expired/],
    ]) {
      provider.lie = lie;
      await assertRefused(await signIn(await stranger(admin), "dev"), why);
    }
    // The lies were refused for what they said, and not for being signed again.
    provider.lie = {};

    const page = await stranger(admin);
    const reply = await replyFor(page, "dev");
    const forged = new URL(reply);
    forged.searchParams.set("state", "another");
    await page.goto(forged.href);
    await assertRefused(page, /did not begin in this browser/);
    await assertRefused(await stranger(admin, reply.pathname + reply.search), /did not begin/);
    await admin.goto(`${hub}/teams`);
    assert.equal(await admin.getByText("dev", { exact: true }).count(), 0);

    await page.goto(reply.href);
    await page.getByRole("link", { name: "dev", exact: true }).click();
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByRole("link", { name: "Sign in" }).first().waitFor();
    await page.goto(reply.href);
    await assertRefused(page, /has been used/);

    const replayer = await stranger(admin);
    const replay = await replyFor(replayer, "dev");
    replay.searchParams.set("code", reply.searchParams.get("code"));
    await replayer.goto(replay.href);
    await assertRefused(replayer, /invalid_grant/);
  },

  async linking(admin, provider) {
    provider.groups.boss = [];
    await admin.goto(`${hub}/account`);
    await admin.getByRole("button", { name: "Link my account" }).click();
    await (await authenticate(admin, "boss")).click();
    await admin.getByText("Your account is linked").waitFor();
    await set(admin, "sign_in.passwords", "off");

    const page = await stranger(admin, "/settings");
    assert.equal(await page.getByLabel("Password").count(), 0);
    await signIn(page, "boss");
    await page.getByRole("heading", { name: "Settings" }).waitFor();
  },

  async login(admin, provider) {
    provider.groups.dev = ["engineers"];
    const home = mkdtempSync(`${tmpdir()}/laptop-`);
    // The program's browser is a script that prints where it is sent.
    writeFileSync(`${home}/browser`, '#!/bin/sh\necho "$1" >"$HOME/opened"\n', { mode: 0o755 });
    const env = { PATH: process.env.PATH, HOME: home, BROWSER: `${home}/browser` };
    const login = spawn(process.env.HEADWATER, ["login", hub], { env });
    const ended = once(login, "exit");
    try {
      const [said] = await once(createInterface(login.stderr), "line");
      const code = said.match(/[A-Z]{5}-[A-Z]{5}/)[0];
      const page = await signIn(await stranger(admin, `/login?code=${code}`), "dev");
      assert.equal(readFileSync(`${home}/opened`, "utf8").trim(), page.url());
      await page.getByText(code).waitFor();
      await page.getByRole("button", { name: "Approve" }).click();
      await page.getByText("Go back to your terminal").waitFor();
      assert.deepEqual(await ended, [0, null]);
      execFileSync(process.env.HEADWATER, ["install", "@platform/pdf"], { env, cwd: home });
    } finally {
      login.kill();
      rmSync(home, { recursive: true });
    }
  },
};

inBrowser({}, async (admin) => {
  const provider = await startProvider(hub);
  await enter(admin, setupLink, "Continue");
  await set(admin, "oidc.issuer", provider.issuer);
  await set(admin, "oidc.client_id", "headwater");
  await set(admin, "oidc.groups", "engineers=platform:reviewer");
  await parts[part](admin, provider);
});
