/** @import { SortKey } from "./data.js" */
/** @import { State } from "./state.js" */
/** @import { Scope } from "./tree.js" */
import {
  byId,
  clamp,
  closestTo,
  element,
  meter,
  onChoice,
  onKeys,
  scrollWithin,
  showChoice,
} from "./dom.js";
import { count, duration, percent } from "./format.js";

const ROW_HEIGHT = 26;
const ROWS_DRAWN = 30; // more than fit
const ROWS_AT_FIRST = 40;

/** The tree table. Only the rows in view exist as elements. */
export class ScopeTable {
  #view = byId("table");
  #body = byId("table-body");
  /** @type {Set<Scope>} */
  #unfolded = new Set();
  /** With a search: what was found, and what leads to it. @type {Set<Scope> | null} */
  #kept = null;
  /** @type {Scope[]} */
  #rows = [];
  #descending = true;

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.key = state.payload.sort;
    this.byName = state.payload.byName;
    state.on(["tree", "search"], () => this.#start());
    state.on(["selection"], () => this.#reveal());

    this.#view.addEventListener("scroll", () => this.#draw());
    this.#body.addEventListener("click", (event) => this.#click(event));
    onChoice(byId("table-head"), (key) => this.#sort(/** @type {SortKey} */ (key)));
    onChoice(byId("groupings"), (grouping) => this.#group(grouping === "names"));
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
    });
  }

  #start() {
    const { found, tree } = this.state;
    this.#kept = found && new Set();
    for (const scope of found ? [...tree.scopes.toReversed(), ...tree.namesRoot.children] : []) {
      if (this.state.isFound(scope)) this.#kept?.add(scope);
      if (scope.parent && this.#kept?.has(scope)) this.#kept.add(scope.parent);
    }
    this.#view.scrollTop = 0;
    const leading = this.#kept && [...this.#kept].flatMap((scope) => scope.parent ?? []);
    this.#unfoldOnly(leading ?? largestBranches(tree.scopes));
  }

  /** @param {boolean} byName */
  #group(byName) {
    const { selected, tree } = this.state;
    this.byName = byName;
    this.#list();
    if (!selected || byName === tree.isName(selected)) return;
    this.state.select(byName ? tree.byName.get(selected.rowName) : this.state.narrowed(selected));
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
    if (!scope) return;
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
    if (closestTo(event, ".twisty") && scope.children.length)
      this.#setFolded(scope, this.#unfolded.has(scope));
    else if (event.detail === 2) this.state.tell("zoom");
    else this.state.select(scope);
  }

  #reveal() {
    const { selected, tree } = this.state;
    if (!selected) return;
    this.byName ||= tree.isName(selected);
    for (const scope of selected.lineage().slice(0, -1)) this.#unfolded.add(scope);
    this.#list();
    const at = this.#rows.findIndex((scope) => this.#isCurrent(scope));
    if (at >= 0) scrollWithin(this.#view, at * ROW_HEIGHT, (at + 2.5) * ROW_HEIGHT);
    this.#draw();
  }

  /** @param {Scope} scope */
  #isCurrent(scope) {
    const { selected } = this.state;
    return this.byName ? scope.rowName === selected?.rowName : scope === selected;
  }

  /** @param {Scope} parent */
  #childrenOf(parent) {
    const { key } = this;
    const sign = this.#descending ? -1 : 1;
    /** @type {(left: Scope, right: Scope) => number} */
    const compare =
      key === "name"
        ? (left, right) => compareText(left.label, right.label)
        : (left, right) => (left.figures[key] ?? -1) - (right.figures[key] ?? -1);
    // A search hides the siblings of what it finds, but lets one look inside it.
    const kept = parent.children.filter((child) => this.#kept?.has(child) ?? true);
    return (kept.length || !parent.parent ? kept : parent.children).toSorted(
      (left, right) => sign * compare(left, right),
    );
  }

  #list() {
    /** @param {Scope} parent */
    const addChildren = (parent) => {
      for (const child of this.#childrenOf(parent)) {
        this.#rows.push(child);
        if (this.#unfolded.has(child)) addChildren(child);
      }
    };
    this.#rows = [];
    addChildren(this.byName ? this.state.tree.namesRoot : this.state.tree.root);
    this.#body.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
    this.#view.ariaRowCount = String(this.#rows.length + 1);
    for (const heading of byId("table-head").children) {
      const order = this.#descending ? "descending" : "ascending";
      heading.ariaSort = heading.classList.contains(this.key) ? order : null;
    }
    showChoice(byId("groupings"), this.byName ? "names" : "paths");
    byId("fold").hidden = byId("unfold").hidden = this.byName;
    this.#draw();
  }

  #draw() {
    const first = Math.floor(this.#view.scrollTop / ROW_HEIGHT);
    const scopes = this.#rows.slice(first, first + ROWS_DRAWN);
    // Stacks can be a hundred deep, so indents count from the shallowest row in view, and shrink.
    const depths = scopes.map((scope) => scope.depth);
    const base = Math.max(0, Math.min(...depths) - 3);
    const step = Math.min(14, (0.2 * this.#view.clientWidth) / (Math.max(...depths) - base));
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
    /** @param {SortKey} key @param {(Node | string)[]} content */
    const cell = (key, ...content) => element("div", { role: "gridcell", class: key }, ...content);
    const colour = this.state.tree.colourClass(scope.rowName);
    const attributes = {
      id: this.#isCurrent(scope) ? "row" : undefined,
      class: this.state.isFound(scope) ? "row" : "row context",
      style: `top: ${at * ROW_HEIGHT}px; --indent: ${indent}px`,
      role: "row",
      "aria-rowindex": at + 2,
      "aria-level": scope.depth + 1,
      "aria-selected": this.#isCurrent(scope),
      "aria-expanded": scope.children.length ? this.#unfolded.has(scope) : undefined,
    };
    const label = element("span", { title: scope.name }, scope.label);
    return element(
      "div",
      attributes,
      cell("name", element("i", { class: "twisty" }), label),
      cell("calls", count(figures.calls) + (figures.open ? `+${count(figures.open)}` : "")),
      cell("total", duration(figures.total)),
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
