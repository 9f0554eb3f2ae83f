// node journey.cjs PART SETUP_LINK. The Rust test that calls this changes upstream between the parts.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

const [part, setup] = process.argv.slice(2);
const hub = new URL(setup).origin;

async function enter(page, url, button) {
  await page.goto(url);
  await page.getByLabel("Name").fill("admin");
  await page.getByLabel("Password").fill("long enough now");
  await page.getByRole("button", { name: button }).click();
}

const parts = {
  async first(page) {
    await enter(page, setup, "Continue");
    await page.getByRole("link", { name: "Add a source" }).click();
    await page.getByLabel("Repository").fill("acme/tea");
    await page.getByRole("button", { name: "Add source" }).click();
    await page.getByText("1 new").waitFor();
    await page.getByRole("link", { name: "Review its items" }).click();
    await page.waitForLoadState();
    await page.getByLabel("Reason").fill("first import");
    for (const key of ["Escape", "j", "x", "a"]) await page.keyboard.press(key);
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
    await page.keyboard.press("a");
    assert.equal(await page.locator("[name=reason]:invalid:focus").count(), 1);
    await page.keyboard.type("a known installer\n");
    await page.keyboard.press("a");
    await page.getByText("Published @github/pdf@1.0.1").waitFor();

    await page.goto(hub);
    await page.keyboard.press("/");
    await page.keyboard.type("filling forms\n");
    await page.waitForURL(/q=filling/);
    await page.getByRole("link", { name: "@github/pdf" }).click();
    await page.waitForLoadState();
    await page.getByRole("button", { name: "Copy: headwater" }).click();
    await page.getByText("Copied").waitFor();
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^headwater install @github\/pdf /);

    await page.setViewportSize({ width: 360, height: 700 });
    for (const path of ["/", "/skills/github/pdf", "/reviews/2", "/sources/1", "/overview", "/settings", "/teams", "/account"]) {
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

(async () => {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
    const complaints = [];
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    await parts[part](page);
    assert.deepEqual(complaints, []);
  } finally {
    await browser.close();
  }
})();
