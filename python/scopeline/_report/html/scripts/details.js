/** @import { Details } from "./data.js" */
/** @import { State } from "./state.js" */
/** @import { Scope } from "./tree.js" */
import { longestDrawnCall } from "./calls.js";
import { partsOf } from "./data.js";
import { byId, element, linkButton, pathStart } from "./dom.js";
import { count, counted, duration, inOrder, percent } from "./format.js";
import { histogram } from "./histogram.js";
import { kernelsOrLaunchers } from "./launches.js";

const PATHS_DESCRIBED = 6;
const SAME_DURATION = 1e-4; // events and statistics round a clock's ticks apart

/** Shows the selected scope. @param {State} state */
export function showDetails(state) {
  const scope = state.selected;
  if (!scope) return;
  const { figures } = scope;
  const spread = /** @type {const} */ (["mean", "min", "p50", "p90", "p99", "max", "std"]);
  const facts = [
    ["total", duration(figures.total)],
    ["self", duration(figures.self)],
    [`of ${state.tree.whole}`, percent(figures.percent)],
    ["calls", count(figures.calls)],
    ...(figures.hidden || figures.calls < 2
      ? []
      : spread
          .filter((key) => figures[key] !== undefined)
          .map((key) => [key, duration(figures[key])])),
    ...otherTime(state, scope),
  ];
  const type = figures.hidden ? undefined : state.payload.classes[figures.path];
  const calls = [histogram(figures, state.payload.edges), ...wayToLongestCall(state, scope)];
  const kernels = kernelsOrLaunchers(state);
  const details = byId("details");
  details.className = `card ${state.tree.colourClass(scope.rowName)}`;
  details.scrollTop = 0;
  details.replaceChildren(
    remark(pathStart(whereIs(state, scope))),
    element("h2", { title: scope.name, "data-class": type }, inOrder(scope.label)),
    ...wholeName(scope),
    element("dl", {}, ...facts.map(([label, value]) => labelled(label, value))),
    ...remarks(scope).map((text) => remark(text)),
    ...(state.tree.kind === "host" ? [...calls, ...kernels] : [...kernels, ...calls]),
    ...shapesOfName(state, scope),
    ...shapesAndMemory(state),
  );
}

/** A kernel's signature can fill the panel. @param {Scope} scope */
function wholeName({ name, label }) {
  if (name === label) return [];
  const summary = element("summary", {}, "Whole name");
  return [element("details", { class: "note" }, summary, element("code", {}, name))];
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

/** @param {Details} details @param {string} suffix of each heading @param {string} gloss */
function listed(details, suffix, gloss) {
  return Object.entries(details).flatMap(([heading, entries]) => [
    element("h3", {}, heading + suffix, element("small", {}, inOrder(gloss))),
    ...entries.map((lines) =>
      element("p", { class: "entry" }, ...lines.map((line) => element("span", {}, line))),
    ),
  ]);
}

/** @param {State} state @param {Scope} scope */
function shapesOfName({ payload, tree }, scope) {
  const [, details] = payload.detailsByName.find(([name]) => name === scope.name) ?? [];
  return details && tree.kind !== "kernels"
    ? listed(details, "", "of every call of this name")
    : [];
}

/** Of the selected path, or of the largest paths with the selected name. @param {State} state */
function shapesAndMemory(state) {
  const { details, forward } = state.payload;
  const paths = state.tree.scopes
    .map((scope) => scope.figures)
    .filter(({ path, hidden }) => !hidden && state.selectedPaths.has(path))
    .sort((left, right) => right.total - left.total)
    .flatMap(({ path }) => [...(details[path] ? [path] : []), ...(forward[path] ?? [])]);
  const parts = paths.slice(0, PATHS_DESCRIBED).flatMap((path) => {
    const pass = state.selectedPaths.has(path) ? "" : " in forward";
    const where = paths.length > 1 ? partsOf(state.payload, path).slice(-3).join("/") : "";
    return listed(details[path], pass, where);
  });
  const rest = `${counted(paths.length - PATHS_DESCRIBED, "more path")}: select one in the tree.`;
  if (paths.length > PATHS_DESCRIBED) parts.push(remark(rest));
  return parts.length ? parts : wayToShapes(state);
}

/** @param {State} state */
function wayToShapes(state) {
  const described = state.tree.scopes.filter(
    ({ figures }) => !figures.hidden && state.payload.details[figures.path]?.Shapes,
  );
  const [largest] = described.sort((left, right) => right.figures.self - left.figures.self);
  if (!largest) return [];
  const link = linkButton(largest.label, () => state.select(largest));
  return [remark("It has no shapes. Layers and operators do, such as ", link)];
}

/** The timeline may have only some of its calls, or only their times on the host. @param {State} state @param {Scope} scope */
function wayToLongestCall(state, { figures: { max } }) {
  if (max === undefined || !state.payload.lanes.length) return [];
  const call = longestDrawnCall(state);
  /** @param {string} text */
  const offer = (text) => {
    const button = element("button", { type: "button", id: "longest" }, text);
    button.addEventListener("click", () => state.tell("longest"));
    return call ? [button] : [];
  };
  const length = duration(call?.duration);
  if (call && call.lane.kind !== state.tree.kind)
    return [
      remark(`The timeline cannot tell which of its calls had ${duration(max)} on the GPU.`),
      ...offer(`Show its longest call on the host, of ${length}`),
    ];
  const isSame = call && Math.abs(call.duration - max) <= SAME_DURATION * max + 2;
  if (isSame || (call && call.duration > max && length === duration(max)))
    return offer("Show its longest call in the timeline");
  if (call && call.duration > max)
    return [
      remark("Its calls in the timeline include time that these figures leave out."),
      ...offer(`Show the longest there, of ${length}`),
    ];
  const reason = state.payload.lostEvents
    ? "has left the buffer of events"
    : "is not drawn whole and by itself in the timeline";
  return [
    remark(`Its longest call, of ${duration(max)}, ${reason}.`),
    ...offer(`Show the longest that is there, of ${length}`),
  ];
}

/** @param {(Node | string)[]} content */
function remark(...content) {
  return element("p", { class: "note" }, ...content);
}
