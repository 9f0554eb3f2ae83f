// From a first start to an install line. The Rust test changes upstream between the parts.
const assert = require("node:assert/strict");
const { enter, hub, inBrowser, part, pressAlt, setupLink } = require("./browser.cjs");

const parts = {
  async first(page) {
    await enter(page, setupLink, "Continue");
    await page.getByRole("link", { name: "Add a source" }).click();
    await page.getByLabel("Repository").fill("acme/tea");
    await page.getByRole("button", { name: "Add source" }).click();
    await page.getByText("1 new").waitFor();
    await page.getByRole("link", { name: "Review its items" }).click();
    await page.waitForLoadState();
    await page.getByLabel("Reason").fill("first import");
    for (const key of ["Escape", "j"]) await page.keyboard.press(key);
    for (const key of ["x", "a"]) await pressAlt(page, key);
    await page.getByText("Published @github/pdf@1.0.0").waitFor();
  },

  async update(page) {
    await enter(page, `${hub}/sources/1`, "Sign in");
    await page.getByRole("button", { name: "Rescan" }).click();
    await page.getByText("1 changed").waitFor();
    await page.goto(`${hub}/reviews?only=flagged`);
    await page.getByRole("link", { name: "pdf", exact: true }).click();
    assert.match(await page.locator(".plus:has(+ .found)").innerText(), /curl .* sh‹U\+200B›/);

    await page.waitForLoadState();
    await pressAlt(page, "a");
    assert.equal(await page.locator("[name=reason]:invalid:focus").count(), 1);
    await page.keyboard.type("a known installer\n");
    await pressAlt(page, "a");
    await page.getByText("Published @github/pdf@1.0.1").waitFor();

    await page.goto(hub);
    await page.keyboard.press("/");
    await page.keyboard.type("filling forms\n");
    await page.waitForURL(/q=filling/);
    await page.getByRole("link", { name: "@github/pdf" }).click();
    await page.waitForLoadState();
    await page.getByRole("button", { name: "Copy: headwater" }).click();
    await page.getByText("Copied").waitFor();
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    assert.match(copied, /^headwater install @github\/pdf /);

    await page.setViewportSize({ width: 360, height: 700 });
    const details = ["/skills/github/pdf", "/reviews/2", "/sources/1"];
    for (const path of ["/", ...details, "/overview", "/settings", "/teams", "/account"]) {
      await page.goto(hub + path);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, path);
    }
  },

  async pause(page) {
    await enter(page, `${hub}/overview`, "Sign in");
    await page.getByRole("button", { name: "Pause @github" }).click();
    await page.getByText("All @github work has stopped").waitFor();
    await page.goto(`${hub}/sources/1`);
    await page.getByRole("button", { name: "Rescan" }).click();
    await page.getByText("collecting is paused").waitFor();
    await page.goto(`${hub}/overview`);
    await page.getByRole("button", { name: "Resume" }).click();
    await page.getByRole("heading", { name: "Overview running" }).waitFor();
  },
};

inBrowser({ permissions: ["clipboard-read", "clipboard-write"] }, parts[part]);
