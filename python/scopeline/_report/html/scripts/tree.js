/** @import { Figures, Payload, TreeSource } from "./data.js" */
import { partsOf, rowNameOf } from "./data.js";
import { count } from "./format.js";

/** @typedef {Pick<Payload, "paths" | "modules">} Names */

/** A row of the table, and in a tree also a frame of the flame graph. */
export class Scope {
  /** @type {Scope[]} */
  children = [];
  /** Its width in the flame graph: the tasks that a scope starts can take longer than it does. */
  extent = 0;
  depth = -1;
  /** The scopes between its parent's row and its own, which a filter or its tree leaves out. */
  skipped = "";
  /** @type {number | undefined} */
  colour;

  /** @param {Figures} figures @param {Names} names @param {Scope | null} parent */
  constructor(figures, names, parent) {
    const [, name = "", shortName = ""] = names.paths[figures.path] ?? [];
    this.figures = figures;
    this.name = figures.hidden ? `(${count(figures.hidden)} more)` : (figures.name ?? name);
    this.label = figures.hidden ? this.name : (figures.name ?? shortName);
    /** Its row by name. */
    this.rowName = figures.hidden ? this.name : (figures.name ?? rowNameOf(names, figures.path));
    this.allCalls = figures.calls + (figures.open ?? 0);
    this.parent = parent;
    if (parent) this.depth = parent.depth + 1;
    parent?.children.push(this);
  }

  /** From the outermost scope down to this one. */
  lineage() {
    const scopes = [];
    for (let at = /** @type {Scope} */ (this); at.parent; at = at.parent) scopes.push(at);
    return scopes.reverse();
  }
}

export const NO_NAMES = { paths: {}, modules: {} };
/** @type {TreeSource} */
export const NO_ROWS = {
  kind: "host",
  title: "",
  note: "",
  whole: "",
  gpuTime: null,
  paths: [],
  names: [],
  colours: [],
};
const NO_FIGURES = { path: -1, calls: 0, total: 0, self: 0, percent: 0 };

/** One kind of time, by path and by name. */
export class Tree {
  root = new Scope(NO_FIGURES, NO_NAMES, null);
  namesRoot = new Scope(NO_FIGURES, NO_NAMES, null);
  /** Parents before their children. @type {Scope[]} */
  scopes = [];
  /** @type {Map<number, Scope>} */
  byPath = new Map();
  /** @type {Map<string, Scope>} */
  byName = new Map();

  /** @param {TreeSource} source @param {Names} names */
  constructor(source, names) {
    this.kind = source.kind;
    this.title = source.title;
    this.note = source.note;
    this.whole = source.whole;
    this.gpuTime = source.gpuTime;
    this.hasFolds = source.paths.some((figures) => figures.hidden);
    for (const figures of source.paths) this.#addPath(figures, names);
    for (const scope of [...this.scopes.toReversed(), this.root]) {
      scope.extent = Math.max(scope.extent, scope.figures.total);
      if (scope.parent) scope.parent.extent += scope.extent;
    }
    for (const [at, figures] of source.names.entries()) {
      const scope = new Scope(figures, names, this.namesRoot);
      scope.colour = source.colours[at];
      if (!figures.hidden) this.byName.set(scope.name, scope);
    }
  }

  /** @param {Figures} figures @param {Names} names */
  #addPath(figures, names) {
    const { paths } = names;
    const above = figures.hidden ? figures.path : paths[figures.path][0];
    let shown = above;
    while (shown >= 0 && !this.byPath.has(shown)) shown = paths[shown][0];
    const scope = new Scope(figures, names, this.byPath.get(shown) ?? this.root);
    if (shown !== above) scope.skipped = `${partsOf(names, above, shown).join("/")}/`;
    if (!figures.hidden) this.byPath.set(figures.path, scope);
    this.scopes.push(scope);
  }

  /** @param {Scope} scope */
  isName(scope) {
    return scope.parent === this.namesRoot;
  }

  /** @param {Scope} named */
  pathsOf(named) {
    return this.scopes.filter((scope) => !scope.figures.hidden && scope.rowName === named.name);
  }

  /** The path at which a name has the most self time, or else the name. @param {Scope} named */
  narrowed(named) {
    const paths = this.pathsOf(named);
    return paths.sort((left, right) => right.figures.self - left.figures.self)[0] ?? named;
  }

  /** Only the names with the most self time have one. @param {string} name */
  colourOf(name) {
    return this.byName.get(name)?.colour;
  }

  /** @param {string} name */
  colourClass(name) {
    return `colour${this.colourOf(name) ?? "less"}`;
  }
}
