/** @import { Figures, Payload } from "./data.js" */
import { rowNameOf } from "./data.js";
import { count } from "./format.js";

/** @typedef {Pick<Payload, "paths" | "modules">} Names */

/** A row of the table, and in a tree also a frame of the flame graph. */
export class Scope {
  /** @type {Scope[]} */
  children = [];
  /** Its width in the flame graph: the tasks that a scope starts can take longer than it does. */
  extent = 0;
  depth = -1;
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

  /** @param {Payload["trees"][0]} source @param {Names} names */
  constructor(source, names) {
    this.kind = source.kind;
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
    // A scope that was timed on the host only has no row here, but still tells its children apart.
    if (shown !== above && this.kind === "gpu") scope.label = `${paths[above][2]}/${scope.label}`;
    if (!figures.hidden) this.byPath.set(figures.path, scope);
    this.scopes.push(scope);
  }

  /** @param {Scope} scope */
  isName(scope) {
    return scope.parent === this.namesRoot;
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
