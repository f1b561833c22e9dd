/** @import { Payload } from "./data.js" */
/** @import { Scope } from "./tree.js" */
import { partsOf, rowNameOf } from "./data.js";
import { NO_NAMES, Tree } from "./tree.js";

/** @typedef {"tree" | "selection" | "search" | "zoom" | "longest"} Change */

/** What the parts of the page share. Each changes it through these methods, and listens. */
export class State {
  /** @type {Scope | undefined} */
  selected;
  /** The paths that the search finds, or null with no search. @type {Set<number> | null} */
  found = null;
  /** @type {[Change, () => void][]} */
  #listeners = [];

  /** @param {Payload} payload */
  constructor(payload) {
    this.payload = payload;
    this.trees = payload.trees.map((source) => new Tree(source, payload));
    this.tree =
      this.trees[0] ?? new Tree({ kind: "host", paths: [], names: [], colours: [] }, NO_NAMES);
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
    return of(this.tree.kind).length ? of(this.tree.kind) : of("host");
  }

  /** Keeps the selection if the other tree has that scope too. @param {string} kind */
  show(kind) {
    const before = this.selected;
    const byName = before && this.tree.isName(before);
    const tree = this.treeOf(kind) ?? this.tree;
    if (tree === this.tree && before) return;
    this.tree = tree;
    this.selected = undefined;
    this.tell("tree");
    const same = byName
      ? tree.byName.get(before.name)
      : before && tree.byPath.get(before.figures.path);
    const heaviest = tree.namesRoot.children[0];
    this.select(same ?? (heaviest && this.narrowed(heaviest)));
  }

  /** @param {Scope | undefined} scope */
  select(scope) {
    if (!scope?.parent) return;
    this.selected = scope;
    this.tell("selection");
  }

  /** The path at which a name has the most self time. @param {Scope} named */
  narrowed(named) {
    const paths = this.tree.scopes.filter((scope) => scope.rowName === named.name);
    return paths.sort((left, right) => right.figures.self - left.figures.self)[0] ?? named;
  }

  /** Whether a path is the selected one, or has the selected name. @param {number} path */
  isSelected(path) {
    const { selected } = this;
    if (!selected || selected.figures.hidden) return false;
    if (this.tree.isName(selected)) return rowNameOf(this.payload, path) === selected.name;
    return selected.figures.path === path;
  }

  /** @param {Scope} scope */
  isFound(scope) {
    return !this.found || (!scope.figures.hidden && this.found.has(scope.figures.path));
  }

  /** Finds names that contain the text. With a slash, it may start further up. @param {string} text */
  search(text) {
    const wanted = text.toLowerCase();
    const slashes = wanted.split("/").length - 1;
    this.found = wanted ? new Set() : null;
    for (const [path, [, name]] of wanted ? Object.entries(this.payload.paths) : []) {
      const parts = slashes ? partsOf(this.payload, Number(path)).slice(-1 - slashes) : [name];
      const joined = parts.join("/").toLowerCase();
      const at = joined.lastIndexOf(wanted);
      if (at >= 0 && at + wanted.length >= joined.length - name.length)
        this.found?.add(Number(path));
    }
    this.tell("search");
  }
}
