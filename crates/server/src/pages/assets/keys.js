// @ts-check
// Conveniences only: every page works without this file.

/** @param {string} selector @returns {HTMLElement[]} */
const all = (selector) => Array.from(document.querySelectorAll(selector), (found) => /** @type {HTMLElement} */ (found));

/** @returns {boolean} */
const isTyping = () => document.activeElement?.matches("input:not([type=checkbox], [type=radio]), select") ?? false;

/** @param {number} step @returns {void} */
function moveBy(step) {
  const rows = all("[data-row]");
  const current = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(0, Math.min(rows.length - 1, current + step))]?.querySelector("a")?.focus();
}

/** @returns {void} */
function selectUnflagged() {
  const boxes = /** @type {HTMLInputElement[]} */ (all("[name=ids]:not([data-flagged])"));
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
  // A key that is held down must not decide item after item.
  if (event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !"jk".includes(event.key))) return;
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  if (isTyping()) {
    // In a form with several verdicts Enter decides nothing, so it frees the keys that do.
    const isDone = event.key === "Enter" && focused?.matches("form:has(button[hidden]) [name=reason]");
    if (isDone || event.key === "Escape") focused?.blur();
    return;
  }
  const bound = all("[data-key]").find((element) => element.dataset.key === event.key);
  if (bound instanceof HTMLInputElement) bound.focus();
  else if (bound) bound.click();
  else if (event.key === "j" || event.key === "k") moveBy(event.key === "j" ? 1 : -1);
  else if (event.key === "x") focused?.closest("[data-row]")?.querySelector("input")?.click();
  else return;
  event.preventDefault();
});

document.addEventListener("click", (event) => {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) event.preventDefault();
  if (button?.matches("[data-copy]")) copy(button);
  if (button?.matches("[data-back]")) history.back();
  if (button?.matches("[data-select-all]")) selectUnflagged();
});

if (document.querySelector("[data-reload]")) {
  setInterval(() => isTyping() || location.reload(), 2000);
}
