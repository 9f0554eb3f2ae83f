// @ts-check
// Conveniences only: every page works without this file.
//
// A key that can be part of a text only ever moves the focus. Whatever selects or decides has an
// `accesskey`, which the browser handles, and which typing cannot press.

const RELOAD_EVERY_MS = 2000;

/** @param {string} selector @returns {HTMLElement[]} */
function all(selector) {
  return Array.from(document.querySelectorAll(selector)).filter((e) => e instanceof HTMLElement);
}

/** @returns {boolean} */
function isTyping() {
  const fields = "input:not([type=checkbox], [type=radio]), select";
  return document.activeElement?.matches(fields) ?? false;
}

/** @param {number} step @returns {boolean} Whether the page has rows to move through. */
function moveBy(step) {
  const rows = all("[data-row]");
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  const next = Math.max(0, Math.min(rows.length - 1, current + step));
  rows[next]?.querySelector("a")?.focus();
  return rows.length > 0;
}

/** @param {string} key @returns {boolean} Whether the key moves the focus on this page. */
function moveFocus(key) {
  if (key === "j") return moveBy(1);
  if (key === "k") return moveBy(-1);
  const field = all("[data-key]").find((element) => element.dataset.key === key);
  field?.focus();
  return field !== undefined;
}

/** @returns {void} */
function selectUnflagged() {
  const boxes = /** @type {HTMLInputElement[]} */ (all("[name=ids]:not([data-left-out])"));
  const checked = boxes.some((box) => !box.checked);
  for (const box of boxes) box.checked = checked;
}

/** @param {HTMLElement} button @returns {Promise<void>} */
async function copy(button) {
  const line = button.previousElementSibling ?? button;
  getSelection()?.selectAllChildren(line);
  // Only HTTPS and localhost have a clipboard; elsewhere the line is left selected.
  await navigator.clipboard?.writeText(line.textContent ?? "");
  button.textContent = navigator.clipboard ? "Copied" : "Selected";
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (isTyping()) {
    if (event.key === "Escape") all(":focus")[0]?.blur();
  } else if (moveFocus(event.key)) {
    event.preventDefault();
  } else if (/^\S$/u.test(event.key)) {
    // Someone has begun a reason without clicking its field. The key goes there.
    all("[data-takes-typing] [name=reason]")[0]?.focus();
  }
});

// The key that selects belongs to the row that has the focus.
document.addEventListener("focusin", () => {
  for (const box of all("[name=ids][accesskey]")) box.removeAttribute("accesskey");
  const row = document.activeElement?.closest("[data-row]");
  row?.querySelector("[name=ids]")?.setAttribute("accesskey", "x");
});

document.addEventListener("click", (event) => {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  if (!button) return;
  const isRepeated = event.detail > 1;
  if (isRepeated || (button.dataset.confirm && !confirm(button.dataset.confirm))) {
    event.preventDefault();
    return;
  }
  if (button.matches("[data-copy]")) copy(button);
  if (button.matches("[data-back]")) history.back();
  if (button.matches("[data-select-all]")) selectUnflagged();
});

if (document.querySelector("[data-reload]")) {
  setInterval(() => isTyping() || location.reload(), RELOAD_EVERY_MS);
}
