/** @import { SortKey } from "./data.js" */
/** @import { State } from "./state.js" */
/** @import { Scope } from "./tree.js" */
import { partsOf } from "./data.js";
import {
  byId,
  clamp,
  closestTo,
  element,
  meter,
  onChoice,
  onKeys,
  pathStart,
  scrollWithin,
  showChoice,
} from "./dom.js";
import { count, duration, inOrder, percent } from "./format.js";

const ROW_HEIGHT = 26;
const ROWS_DRAWN = 30; // more than fit
const ROWS_AT_FIRST = 40;
const ROOM_OF_NO_INDENT = 30; // so that a narrow table gives less of itself to them

/** The tree table. Only the rows in view exist as elements. */
export class ScopeTable {
  #view = byId("table");
  #body = byId("table-body");
  /** @type {Set<Scope>} */
  #unfolded = new Set();
  /** With a search: what was found, and what leads to it. @type {Set<Scope> | null} */
  #kept = null;
  /** What was selected since the search, and leads to that. It is listed too. @type {Set<Scope>} */
  #chosen = new Set();
  /** @type {Scope[]} */
  #rows = [];
  #descending = true;

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.key = state.payload.sort;
    state.on(["tree", "search"], () => this.#start());
    state.on(["grouping"], () => this.#list());
    state.on(["selection"], () => this.#reveal());

    this.#view.addEventListener("scroll", () => this.#draw());
    this.#body.addEventListener("click", (event) => this.#click(event));
    onChoice(byId("table-head"), (key) => this.#sort(/** @type {SortKey} */ (key)));
    onChoice(byId("groupings"), (grouping) => state.group(grouping === "names"));
    byId("unfold").addEventListener("click", () => this.#unfoldOnly(state.tree.scopes));
    byId("fold").addEventListener("click", () => this.#unfoldOnly([]));
    onKeys(this.#view, {
      ArrowUp: () => this.#move(-1),
      ArrowDown: () => this.#move(1),
      PageUp: () => this.#move(-10),
      PageDown: () => this.#move(10),
      Home: () => this.#move(-Infinity),
      End: () => this.#move(Infinity),
      ArrowLeft: () => this.#setFolded(state.selected, true),
      ArrowRight: () => this.#setFolded(state.selected, false),
      Enter: () => state.tell("zoom"),
      Escape: () => state.tell("unzoom"),
    });
  }

  #start() {
    const { found, tree } = this.state;
    this.#kept = found && new Set();
    this.#chosen.clear();
    for (const scope of found ? tree.scopes.toReversed() : []) {
      if (this.state.isFound(scope)) this.#kept?.add(scope);
      if (scope.parent && this.#kept?.has(scope)) this.#kept.add(scope.parent);
    }
    this.#view.scrollTop = 0;
    /** @type {HTMLElement} */ (this.#view.querySelector(".percent button")).textContent =
      `% ${tree.whole}`;
    const leading = this.#kept && [...this.#kept].flatMap((scope) => scope.parent ?? []);
    this.#unfolded = new Set(leading ?? largestBranches(tree.scopes));
    if (found || !this.state.selected) this.#list();
    else this.#reveal();
  }

  /** @param {SortKey} key */
  #sort(key) {
    this.#descending = key === this.key ? !this.#descending : key !== "name";
    this.key = key;
    this.#view.scrollTop = 0;
    this.#list();
  }

  /** @param {Iterable<Scope>} scopes */
  #unfoldOnly(scopes) {
    this.#unfolded = new Set(scopes);
    this.#list();
  }

  /** Where there is nothing to do, goes a level in or out. @param {Scope | undefined} scope @param {boolean} folded */
  #setFolded(scope, folded) {
    if (!scope || this.state.byName) return;
    if (!scope.children.length || folded !== this.#unfolded.has(scope)) {
      this.state.select(folded ? (scope.parent ?? undefined) : this.#childrenOf(scope)[0]);
      return;
    }
    if (!this.#unfolded.delete(scope)) this.#unfolded.add(scope);
    this.#list();
  }

  /** @param {number} step */
  #move(step) {
    const from = this.#rows.findIndex((scope) => this.#isCurrent(scope));
    this.state.select(this.#rows[clamp(from + step, 0, this.#rows.length - 1)]);
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const scope = this.#rows[Number(closestTo(event, ".row")?.ariaRowIndex) - 2];
    if (!scope) return;
    if (closestTo(event, "[aria-expanded] .twisty"))
      this.#setFolded(scope, this.#unfolded.has(scope));
    else if (event.detail === 2) this.state.tell("zoom");
    else this.state.select(scope);
  }

  #reveal() {
    const { selected } = this.state;
    if (!selected) return;
    for (const scope of selected.lineage().slice(0, -1)) this.#unfolded.add(scope);
    this.#chosen = new Set(selected.lineage());
    this.#list();
    const at = this.#rows.findIndex((scope) => this.#isCurrent(scope));
    if (at >= 0) scrollWithin(this.#view, at * ROW_HEIGHT, (at + 2.5) * ROW_HEIGHT);
    this.#draw();
  }

  /** @param {Scope} scope */
  #isCurrent(scope) {
    return scope === this.state.selected;
  }

  /** A search hides the siblings of what it finds, but lets one look inside it. @param {Scope} parent */
  #childrenOf(parent) {
    const { children } = parent;
    const kept = this.#kept;
    if (!kept) return this.#sorted(children);
    const listed = children.filter((child) => kept.has(child) || this.#chosen.has(child));
    const isInside =
      !listed.some((child) => kept.has(child)) &&
      parent.lineage().some((scope) => !listed.length || this.state.isFound(scope));
    return this.#sorted(isInside ? children : listed);
  }

  #rowsByName() {
    const { state } = this;
    const { selected } = state;
    const rows = new Set([
      ...state.tree.namesRoot.children.filter((named) => state.isFound(named)),
      ...state.matches.flatMap((scope) => state.rowOf(scope) ?? []),
    ]);
    if (selected && this.#chosen.has(selected) && state.rowOf(selected) === selected)
      rows.add(selected);
    return this.#sorted([...rows]);
  }

  /** @param {Scope[]} scopes */
  #sorted(scopes) {
    const { key } = this;
    const sign = this.#descending ? -1 : 1;
    /** @type {(left: Scope, right: Scope) => number} */
    const compare =
      key === "name"
        ? (left, right) => compareText(left.skipped + left.label, right.skipped + right.label)
        : (left, right) => (left.figures[key] ?? -1) - (right.figures[key] ?? -1);
    return scopes.toSorted((left, right) => sign * compare(left, right));
  }

  #list() {
    /** @param {Scope} parent */
    const addChildren = (parent) => {
      for (const child of this.#childrenOf(parent)) {
        this.#rows.push(child);
        if (this.#unfolded.has(child)) addChildren(child);
      }
    };
    const { byName, tree } = this.state;
    this.#rows = byName ? this.#rowsByName() : [];
    if (!byName) addChildren(tree.root);
    this.#body.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
    this.#view.ariaRowCount = String(this.#rows.length + 1);
    for (const heading of byId("table-head").children) {
      const order = this.#descending ? "descending" : "ascending";
      heading.ariaSort = heading.classList.contains(this.key) ? order : null;
    }
    showChoice(byId("groupings"), byName ? "names" : "paths");
    byId("fold").hidden = byId("unfold").hidden = byName;
    this.#draw();
  }

  #draw() {
    const first = Math.floor(this.#view.scrollTop / ROW_HEIGHT);
    const scopes = this.#rows.slice(first, first + ROWS_DRAWN);
    // Stacks can be a hundred deep, so indents count from the shallowest row in view, and shrink.
    const depths = scopes.map((scope) => scope.depth);
    const base = Math.max(0, Math.min(...depths) - 3);
    const room = this.state.byName ? 0 : 0.2 * this.#view.clientWidth - ROOM_OF_NO_INDENT;
    const step = clamp(room / (Math.max(...depths) - base || 1), 0, 14);
    this.#body.replaceChildren(
      ...scopes.map((scope, at) => this.#row(scope, first + at, (scope.depth - base) * step)),
    );
    const isDrawn = scopes.some((scope) => this.#isCurrent(scope));
    if (isDrawn) this.#view.setAttribute("aria-activedescendant", "row");
    else this.#view.removeAttribute("aria-activedescendant");
  }

  /** @param {Scope} scope @param {number} at @param {number} indent */
  #row(scope, at, indent) {
    const { figures } = scope;
    const { byName, payload, tree } = this.state;
    /** @param {SortKey} key @param {(Node | string)[]} content */
    const cell = (key, ...content) => element("div", { role: "gridcell", class: key }, ...content);
    const colour = tree.colourClass(scope.rowName);
    const attributes = {
      id: this.#isCurrent(scope) ? "row" : undefined,
      class: this.state.isFound(scope) ? "row" : "row context",
      style: `top: ${at * ROW_HEIGHT}px; --indent: ${indent}px`,
      role: "row",
      "aria-rowindex": at + 2,
      "aria-level": byName ? 1 : scope.depth + 1,
      "aria-selected": this.#isCurrent(scope),
      "aria-expanded": scope.children.length && !byName ? this.#unfolded.has(scope) : undefined,
    };
    const isApart = byName && !tree.isName(scope);
    const above = isApart
      ? [...partsOf(payload, figures.path).slice(0, -1), ""].join("/")
      : scope.skipped;
    const type = figures.hidden ? undefined : payload.classes[figures.path];
    const label = element(
      "span",
      { title: inOrder(above + scope.name), "data-class": type === scope.name ? undefined : type },
      inOrder(scope.label),
    );
    const total = cell("total", duration(figures.total));
    if (figures.caveat) Object.assign(total, { className: "total caveat", title: figures.caveat });
    return element(
      "div",
      attributes,
      cell("name", element("i", { class: "twisty" }), above && pathStart(above), label),
      cell("calls", count(figures.calls) + (figures.open ? `+${count(figures.open)}` : "")),
      total,
      cell("self", duration(figures.self)),
      cell("mean", duration(figures.mean)),
      cell("p99", duration(figures.p99)),
      cell("percent", percent(figures.percent), meter(figures.percent, colour)),
    );
  }
}

const compareText = new Intl.Collator("en", { numeric: true }).compare;

/** The scopes to unfold for a first screenful or two. @param {Scope[]} scopes */
function largestBranches(scopes) {
  let rows = 0;
  const largest = scopes.toSorted((left, right) => right.extent - left.extent);
  return largest.filter((scope) => {
    rows += scope.children.length;
    return rows <= ROWS_AT_FIRST || scope === largest[0];
  });
}
