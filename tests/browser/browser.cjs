// What the browser tests share. Each is run as `node SCRIPT PART SETUP_LINK`.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");

const [part, setupLink] = process.argv.slice(2);
const hub = new URL(setupLink).origin;

/** Fills in the form at `url`, which either makes the admin or signs them in. */
async function enter(page, url, button) {
  await page.goto(url);
  await page.getByLabel("Name").fill("admin");
  await page.getByLabel("Password").fill("long enough now");
  await page.getByRole("button", { name: button }).click();
  await page.getByRole("link", { name: "admin", exact: true }).waitFor();
}

/** Presses Alt and a letter. Playwright's keyboard leaves out the text that access keys need. */
async function pressAlt(page, key, { held = false } = {}) {
  const session = await page.context().newCDPSession(page);
  const event = { key, text: key, unmodifiedText: key, modifiers: 1, autoRepeat: held };
  await session.send("Input.dispatchKeyEvent", { type: "keyDown", ...event });
  await session.detach();
}

/** Runs `test` in a new page, and fails if the page reports an error. */
async function inBrowser(options, test) {
  const path = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" });
  const browser = await chromium.launch({ executablePath: path.trim() });
  try {
    const page = await browser.newPage(options);
    const complaints = [];
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    await test(page);
    assert.deepEqual(complaints, []);
  } finally {
    await browser.close();
  }
}

module.exports = { enter, hub, inBrowser, part, pressAlt, setupLink };
