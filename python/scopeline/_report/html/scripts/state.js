/** @import { Payload } from "./data.js" */
/** @import { Found } from "./search.js" */
/** @import { Scope } from "./tree.js" */
import { rowNameOf } from "./data.js";
import { NO_NAMES, NO_ROWS, Tree } from "./tree.js";

/** @typedef {"tree" | "grouping" | "selection" | "search" | "zoom" | "unzoom" | "longest"} Change */

/** What the parts of the page share. Each changes it through these methods, and listens. */
export class State {
  /** The row that the table marks and the panel describes. @type {Scope | undefined} */
  selected;
  /** The selected path, or the one that stands for the selected name. @type {Scope | undefined} */
  place;
  /** Every path of the selected row. @type {Set<number>} */
  selectedPaths = new Set();
  /** @type {Found | null} */
  found = null;
  /** The shown tree's paths that were found. @type {Scope[]} */
  matches = [];
  /** The names of which the search finds every call. @type {Set<string>} */
  #wholeNames = new Set();
  /** @type {[Change, () => void][]} */
  #listeners = [];

  /** @param {Payload} payload */
  constructor(payload) {
    this.payload = payload;
    this.byName = payload.byName;
    this.trees = payload.trees.map((source) => new Tree(source, payload));
    this.tree = this.trees[0] ?? new Tree(NO_ROWS, NO_NAMES);
  }

  /** @param {Change[]} changes @param {() => void} listener */
  on(changes, listener) {
    for (const change of changes) this.#listeners.push([change, listener]);
  }

  /** @param {Change} change */
  tell(change) {
    for (const [wanted, listener] of this.#listeners) if (wanted === change) listener();
  }

  /** @param {string} kind */
  treeOf(kind) {
    return this.trees.find((tree) => tree.kind === kind);
  }

  /** The lanes with the shown tree's calls. An imported operator has none on the GPU. */
  lanes() {
    /** @param {string} kind */
    const of = (kind) => this.payload.lanes.filter((lane) => lane.kind === kind);
    return this.tree.kind === "gpu" && !of("gpu").length ? of("host") : of(this.tree.kind);
  }

  /** Keeps the selection if the other tree has that scope too. @param {string} kind */
  show(kind) {
    const tree = this.treeOf(kind) ?? this.tree;
    if (tree === this.tree && this.selected) return;
    const { place } = this;
    this.tree = tree;
    this.selected = this.place = undefined;
    this.#noteMatches();
    this.tell("tree");
    const same = place && (tree.byPath.get(place.figures.path) ?? tree.byName.get(place.rowName));
    const first = same ?? this.matches[0] ?? tree.namesRoot.children[0];
    this.select(first && tree.isName(first) && !this.byName ? tree.narrowed(first) : first);
  }

  /** @param {boolean} byName */
  group(byName) {
    this.byName = byName;
    this.tell("grouping");
    if (this.place && this.rowOf(this.place)) this.select(this.place);
  }

  /** The table turns to the grouping that has a row for it. @param {Scope | undefined} scope */
  select(scope) {
    if (!scope?.parent) return;
    const { tree, payload } = this;
    const row = this.rowOf(scope);
    if (tree.isName(scope)) this.byName = true;
    else if (!row) this.byName = false;
    this.selected = row ?? scope;
    const { name, figures } = this.selected;
    this.place = tree.isName(scope) ? tree.narrowed(scope) : scope;
    const paths = tree.isName(this.selected)
      ? Object.keys(payload.paths)
          .map(Number)
          .filter((path) => rowNameOf(payload, path) === name)
      : [figures.path];
    this.selectedPaths = new Set(figures.hidden ? [] : paths);
    this.tell("selection");
  }

  /**
   * The table's row for a scope, if it has one. By name, a path that a search tells from its
   * namesakes has its own, because the name's row has their calls too.
   * @param {Scope} scope
   */
  rowOf(scope) {
    if (!this.byName || this.tree.isName(scope)) return scope;
    const isApart = this.found && this.isFound(scope) && !this.#wholeNames.has(scope.rowName);
    return isApart ? scope : this.tree.byName.get(scope.rowName);
  }

  /** With no search, everything is. @param {Scope} scope */
  isFound(scope) {
    if (!this.found) return true;
    if (scope.figures.hidden) return false;
    if (this.tree.isName(scope)) return this.#wholeNames.has(scope.name);
    return this.found.paths.has(scope.figures.path);
  }

  /** @param {Found | null} found */
  search(found) {
    if (!found && !this.found) return;
    this.found = found;
    this.#noteMatches();
    this.tell("search");
    const { place } = this;
    if (place && this.isFound(place) && this.rowOf(place) !== this.selected) this.select(place);
  }

  #noteMatches() {
    const { found, tree } = this;
    this.matches = found ? tree.scopes.filter((scope) => this.isFound(scope)) : [];
    /** @type {Map<string, number>} */
    const calls = new Map();
    for (const { rowName, allCalls } of this.matches)
      calls.set(rowName, (calls.get(rowName) ?? 0) + allCalls);
    const whole = [...tree.byName.values()].filter(
      ({ name, allCalls }) => found?.names.has(name) || calls.get(name) === allCalls,
    );
    this.#wholeNames = new Set(whole.map(({ name }) => name));
  }
}
