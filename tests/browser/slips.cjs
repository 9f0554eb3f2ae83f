// No slip of the hand decides anything. PART is `with-scripts` or `without-scripts`.
// The hub has two versions of @github/pdf, and four pending items that need no reason.
const assert = require("node:assert/strict");
const { enter, hub, inBrowser, part, pressAlt, setupLink } = require("./browser.cjs");

const hasScripts = part === "with-scripts";
const EVERY_KEY = "malicious, a risk: junk! *x* abcdefghijklmnopqrstuvwxyz";

/** The path of each form that has been sent since the last look. */
const sent = [];

/** The connection to the page that reports them. */
let session;

async function listenForForms(page) {
  session = await page.context().newCDPSession(page);
  await session.send("Page.enable");
  session.on("Page.frameRequestedNavigation", ({ reason, url }) => {
    if (reason === "formSubmissionPost") sent.push(new URL(url).pathname);
  });
}

async function expectSent(paths) {
  // The page answers in order, so by then it has reported every form that it has begun to send.
  await session.send("Runtime.evaluate", { expression: "0" });
  assert.deepEqual(sent.splice(0), paths);
}

async function centreOf(page, name) {
  const button = page.getByRole("button", { name }).first();
  await button.click({ trial: true });
  const { x, y, width, height } = await button.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** Waits until the page that follows `action` has loaded. */
async function andLoad(page, action) {
  await Promise.all([page.waitForEvent("load"), action()]);
}

/** Waits until the page's buttons take clicks. */
async function settle(page) {
  const buttons = page.locator("form[method=post] button:visible");
  if ((await buttons.count()) > 0) await buttons.first().click({ trial: true });
}

async function enterInAVersionsReason(page) {
  await page.goto(`${hub}/skills/github/pdf/versions`);
  for (const reason of await page.getByLabel("Reason").all()) {
    await reason.fill("malicious, yank it");
    await reason.press("Enter");
  }
  await expectSent([]);
  await andLoad(page, () => page.getByRole("button", { name: "Yank" }).last().click());
  await page.getByText("@github/pdf@1.0.0 is no longer offered").waitFor();
  await expectSent(["/skills/github/pdf/versions/1.0.0"]);
}

async function typingOutsideTheField(page, id) {
  await page.goto(`${hub}/reviews/${id}`);
  await page.keyboard.type(`${EVERY_KEY}\n`);
  assert.equal(page.url(), `${hub}/reviews/${id}`);
  assert.equal(await page.getByLabel("Reason").inputValue(), hasScripts ? EVERY_KEY : "");
  await page.getByLabel("Reason").press("Enter");

  await page.goto(`${hub}/reviews`);
  await page.getByLabel(`Select item ${id}`).check();
  await page.keyboard.press("Enter");
  await page.keyboard.type("a*jxr\n");
  await page.getByLabel("Reason").press("Enter");
  assert.equal(await page.locator("[name=ids]:checked").count(), 1);
  await expectSent([]);
}

async function repeatedClicks(page, id, button) {
  await page.goto(`${hub}/reviews/${id}`);
  const point = await centreOf(page, button);
  await andLoad(page, () => page.mouse.click(...point));
  await settle(page);
  await page.mouse.click(...point);
  await page.mouse.click(...point);
  await expectSent([`/reviews/${id}`]);
}

async function aHeldKey(page, id) {
  await page.goto(`${hub}/reviews/${id}`);
  await andLoad(page, () => pressAlt(page, "a"));
  await pressAlt(page, "a", { held: true });
  await pressAlt(page, "a");
  await expectSent([`/reviews/${id}`]);
}

/** The second click arrives on the next page, where the opposite button waits. */
async function aDoubleClickOnASwitch(page) {
  await page.goto(`${hub}/overview`);
  const point = await centreOf(page, "Pause @github");
  // With time stopped, the next page stays as it is in its first moment.
  await session.send("Animation.enable");
  await session.send("Animation.setPlaybackRate", { playbackRate: 0 });
  await andLoad(page, () => page.mouse.click(...point));
  const { x, y } = await page.getByRole("button", { name: "Resume" }).boundingBox();
  await page.mouse.click(x + 10, y + 10);
  await expectSent(["/overview/pause"]);
}

inBrowser({ javaScriptEnabled: hasScripts }, async (page) => {
  await enter(page, setupLink, "Continue");
  await listenForForms(page);
  const pending = await (await page.request.get(`${hub}/api/v1/reviews`)).json();
  const [first, second, third] = pending.map((item) => item.id);

  await enterInAVersionsReason(page);
  await typingOutsideTheField(page, first);
  await repeatedClicks(page, first, "Approve");
  await repeatedClicks(page, second, "Reject");
  await aHeldKey(page, third);
  await aDoubleClickOnASwitch(page);
});
