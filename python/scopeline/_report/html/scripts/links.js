// The ways from one part of the page to another.
/** @import { State } from "./state.js" */
import { byId, element, linkButton, scrollWithin } from "./dom.js";

/** Buttons, since in a notebook's frame a link to an anchor would load the notebook there. */
export function listContents() {
  for (const section of document.querySelectorAll("main > section.card[id]")) {
    const title = section.querySelector("h2")?.firstChild?.textContent?.trim() ?? "";
    byId("contents").append(linkButton(title, () => goTo(section)));
  }
  byId("contents").hidden = byId("contents").children.length < 2;
}

/** @param {Element} part */
export function goTo(part) {
  const covered = document.querySelector(".toolbar")?.clientHeight ?? 0;
  scrollBy(0, part.getBoundingClientRect().top - covered - 8);
  const inner = /** @type {HTMLElement | null} */ (part.querySelector("[tabindex]"));
  inner?.focus({ preventScroll: true });
}

/** @param {State} state */
export function connectLinks(state) {
  for (const button of document.querySelectorAll("button")) {
    const { part, kind } = button.dataset;
    if (part !== undefined) button.addEventListener("click", () => showEvidence(state, button));
    if (kind) button.addEventListener("click", () => showLeader(state, kind, Number(button.value)));
  }
  for (const row of document.querySelectorAll("tr[data-paths]"))
    linkRow(state, /** @type {HTMLTableRowElement} */ (row));
}

/** @param {HTMLElement} holder */
function pathsOf(holder) {
  return holder.dataset.paths?.split(" ").filter(Boolean).map(Number) ?? [];
}

/**
 * The tree of that kind or the shown one, if it has any of them, or else the first that has.
 * @param {State} state @param {number[]} paths
 */
export function treeWith(state, paths, kind = state.tree.kind) {
  const trees = [state.treeOf(kind) ?? state.tree, ...state.trees];
  return trees.find((tree) => paths.some((path) => tree.byPath.has(path)));
}

/**
 * Selects the first, and leaves the others found, as if by a search for `text`.
 * @param {State} state @param {number[]} paths @param {string} text @param {string} [kind]
 */
export function showPaths(state, paths, text, kind) {
  const tree = treeWith(state, paths, kind);
  if (!tree) return;
  state.show(tree.kind);
  state.search(paths.length > 1 ? { text, paths: new Set(paths), names: new Set() } : null);
  if (paths.length === 1) state.group(false);
  state.select(paths.map((path) => state.tree.byPath.get(path)).find(Boolean));
  goTo(byId("scopes"));
}

/** @param {State} state @param {HTMLTableRowElement} row */
function linkRow(state, row) {
  const paths = pathsOf(row);
  const kind = row.dataset.kind;
  if (!treeWith(state, paths, kind)) return;
  const cell = /** @type {HTMLElement} */ (row.querySelector(".path") ?? row.cells[0]);
  // The button is for the keyboard: its click reaches the row.
  cell.append(element("button", { type: "button", class: "link" }, ...cell.childNodes));
  row.classList.add("linked");
  row.addEventListener("click", () => {
    if (getSelection()?.isCollapsed !== false)
      showPaths(state, paths, cell.title || cell.textContent.trim(), kind);
  });
}

/** @param {State} state @param {string} kind @param {number} position */
function showLeader(state, kind, position) {
  state.search(null);
  state.show(kind);
  const named = state.tree.namesRoot.children[position];
  const paths = state.tree.pathsOf(named);
  state.select(paths.length === 1 ? paths[0] : named);
  goTo(byId("scopes"));
}

/** @param {State} state @param {HTMLButtonElement} button */
function showEvidence(state, button) {
  for (const row of document.querySelectorAll(".evidence")) row.classList.remove("evidence");
  if (!button.dataset.part) {
    const paths = pathsOf(button);
    showPaths(state, paths, state.payload.paths[paths[0]]?.[1] ?? "");
    return;
  }
  const rows = document.querySelectorAll(`[data-findings~="${button.value}"]`);
  for (const row of rows) row.classList.add("evidence");
  const scroller = /** @type {HTMLElement | null} */ (rows[0]?.closest(".scroller"));
  if (scroller) {
    const { offsetTop, offsetHeight } = /** @type {HTMLElement} */ (rows[0]);
    scrollWithin(scroller, offsetTop - 3 * offsetHeight, offsetTop + 3 * offsetHeight);
  }
  goTo(byId(button.dataset.part));
}
