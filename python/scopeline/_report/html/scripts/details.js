/** @import { State } from "./state.js" */
/** @import { Scope } from "./tree.js" */
import { partsOf } from "./data.js";
import { byId, element } from "./dom.js";
import { count, counted, duration, percent } from "./format.js";
import { histogram } from "./histogram.js";

const PATHS_DESCRIBED = 6;

/** Shows the selected scope. @param {State} state */
export function showDetails(state) {
  const scope = state.selected;
  if (!scope) return;
  const { figures } = scope;
  const spread = /** @type {const} */ (["mean", "min", "p50", "p90", "p99", "max", "std"]);
  const facts = [
    ["total", duration(figures.total)],
    ["self", duration(figures.self)],
    ["of wall", percent(figures.percent)],
    ["calls", count(figures.calls)],
    ...(figures.hidden || figures.calls < 2
      ? []
      : spread.map((key) => [key, duration(figures[key])])),
    ...otherTime(state, scope),
  ];
  const details = byId("details");
  details.className = `card ${state.tree.colourClass(scope.rowName)}`;
  details.scrollTop = 0;
  details.replaceChildren(
    element("p", { class: "where note" }, element("bdi", {}, whereIs(state, scope))),
    element("h2", { title: scope.name }, scope.name),
    element("dl", {}, ...facts.map(([label, value]) => labelled(label, value))),
    histogram(figures, state.payload.edges),
    ...remarks(scope).map((text) => element("p", { class: "note" }, text)),
    longestCallButton(state),
    ...shapesAndMemory(state),
  );
}

/** @param {string} label @param {string} value */
function labelled(label, value) {
  return element("div", {}, element("dt", {}, label), element("dd", {}, value));
}

/** @param {State} state @param {Scope} scope */
function whereIs({ tree, payload }, scope) {
  if (tree.isName(scope)) return scope.figures.hidden ? "" : "Every scope of this name";
  const parts = partsOf(payload, scope.figures.path);
  return (scope.figures.hidden ? parts : parts.slice(0, -1)).map((part) => `${part} / `).join("");
}

/** The GPU's total beside the host's, and the other way round. @param {State} state @param {Scope} scope */
function otherTime(state, scope) {
  const other = state.treeOf({ host: "gpu", gpu: "host" }[state.tree.kind] ?? "");
  if (!other || scope.figures.hidden) return [];
  const same = state.tree.isName(scope)
    ? other.byName.get(scope.name)
    : other.byPath.get(scope.figures.path);
  return same ? [[other.kind === "gpu" ? "on GPU" : "on host", duration(same.figures.total)]] : [];
}

/** @param {Scope} scope */
function remarks({ figures: { hidden, open, caveat = "" } }) {
  return [
    hidden ? `The sum of ${counted(hidden, "small row")}, folded to keep this page small.` : "",
    open ? `${counted(open, "call")} had not ended, and counted in total and self only.` : "",
    caveat,
  ].filter(Boolean);
}

/** Of the selected path, or of the largest paths with the selected name. @param {State} state */
function shapesAndMemory(state) {
  const { details } = state.payload;
  const paths = state.tree.scopes
    .map((scope) => scope.figures)
    .filter(({ path, hidden }) => !hidden && details[path] && state.isSelected(path))
    .sort((left, right) => right.total - left.total)
    .map(({ path }) => path);
  const parts = paths.slice(0, PATHS_DESCRIBED).flatMap((path) => {
    const where = paths.length > 1 ? partsOf(state.payload, path).slice(-3).join("/") : "";
    return Object.entries(details[path]).flatMap(([heading, entries]) => [
      element("h3", {}, heading, element("small", {}, where)),
      ...entries.map((lines) =>
        element("p", { class: "entry" }, ...lines.map((line) => element("span", {}, line))),
      ),
    ]);
  });
  const rest = `${counted(paths.length - PATHS_DESCRIBED, "more path")}: select one in the tree.`;
  return paths.length > PATHS_DESCRIBED ? [...parts, element("p", { class: "note" }, rest)] : parts;
}

/** @param {State} state */
function longestCallButton(state) {
  const levels = state.lanes().flatMap((lane) => lane.levels);
  const isDrawn = levels.some(({ paths, calls }) =>
    paths.some((path, at) => calls[at] === 1 && state.isSelected(path)),
  );
  if (!isDrawn) return "";
  const button = element("button", { type: "button" }, "Show its longest call in the timeline");
  button.addEventListener("click", () => state.tell("longest"));
  return button;
}
