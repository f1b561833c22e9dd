// For the panel: what launched the selected kernel, or the kernels of the selected scope.
/** @import { Launch } from "./data.js" */
/** @import { State } from "./state.js" */
import { element, linkButton } from "./dom.js";
import { count, counted, duration, inOrder, percent } from "./format.js";
import { showPaths, treeWith } from "./links.js";

const LAUNCHES_LISTED = 6;
const NEGLIGIBLE_SHARE = 0.01;

/** @typedef {{label: string, paths: Set<number>, calls: number, total: number}} Share */

/** @param {State} state */
export function kernelsOrLaunchers(state) {
  const { payload, selectedPaths } = state;
  if (state.tree.kind === "kernels") {
    const own = payload.launches.filter(([kernel]) => selectedPaths.has(kernel));
    const launchers = addedUp(own, ([, path, launcher]) => [launcher, path]);
    return listOfShares(state, "Launched by", launchers, "gpu");
  }
  const own = payload.launches.filter(([, path]) => isUnderSelection(state, path));
  const absent = "(kernels that this page leaves out)";
  const kernels = addedUp(own, ([kernel]) => [payload.paths[kernel]?.[2] ?? absent, kernel]);
  return [...listOfShares(state, "Its kernels", kernels, "kernels"), ...unlisted(state, kernels)];
}

/** A step's GPU time includes backward, whose kernels have autograd's paths. @param {State} state @param {Share[]} kernels */
function unlisted({ payload, selected, tree, trees }, kernels) {
  const onGpu = trees.find(({ kind }) => kind === "gpu");
  if (!selected || selected.figures.hidden || !payload.launches.length) return [];
  const same = tree.isName(selected)
    ? onGpu?.byName.get(selected.name)
    : onGpu?.byPath.get(selected.figures.path);
  const total = same?.figures.total ?? 0;
  const rest = kernels.reduce((left, kernel) => left - kernel.total, total);
  if (rest <= NEGLIGIBLE_SHARE * total) return [];
  const text =
    `${duration(rest)} of its GPU time has no kernel listed here. ` +
    "Those that another thread launched for it, as in backward, are under that thread's scopes.";
  return [element("p", { id: "unlisted", class: "note" }, text)];
}

/** @param {State} state @param {number} path */
function isUnderSelection({ payload, selectedPaths }, path) {
  for (let at = path; at >= 0; at = payload.paths[at][0]) if (selectedPaths.has(at)) return true;
  return false;
}

/** Largest first. @param {Launch[]} launches @param {(launch: Launch) => [string, number]} labelAndPath */
function addedUp(launches, labelAndPath) {
  /** @type {Map<string, Share>} */
  const shares = new Map();
  for (const launch of launches) {
    const [label, path] = labelAndPath(launch);
    const [, , , calls, total] = launch;
    const share = shares.get(label) ?? { label, paths: new Set(), calls: 0, total: 0 };
    share.paths.add(path);
    share.calls += calls;
    share.total += total;
    shares.set(label, share);
  }
  return [...shares.values()].sort((left, right) => right.total - left.total);
}

/** @param {State} state @param {string} heading @param {Share[]} shares @param {string} kind of their tree */
function listOfShares(state, heading, shares, kind) {
  if (!shares.length) return [];
  const entries = (/** @type {Share[]} */ some) => some.map((one) => shareEntry(state, one, kind));
  const list = element("div", { id: "shares" }, element("h3", {}, heading));
  list.append(...entries(shares.slice(0, LAUNCHES_LISTED)));
  const rest = shares.slice(LAUNCHES_LISTED);
  if (rest.length) {
    const more = linkButton(`${count(rest.length)} more`, () => more.replaceWith(...entries(rest)));
    list.append(more);
  }
  return [list];
}

/** @param {State} state @param {Share} share @param {string} kind */
function shareEntry(state, { label, paths, calls, total }, kind) {
  const name = treeWith(state, [...paths], kind)
    ? linkButton(inOrder(label), () => showPaths(state, [...paths], label, kind))
    : inOrder(label);
  const whole = state.trees.find((tree) => tree.gpuTime)?.gpuTime;
  const figures = [counted(calls, "call"), duration(total)];
  if (whole) figures.push(`${percent((100 * total) / whole)} of GPU time`);
  const lines = [name, figures.join(", ")].map((line) => element("span", {}, line));
  return element("p", { class: "entry" }, ...lines);
}
