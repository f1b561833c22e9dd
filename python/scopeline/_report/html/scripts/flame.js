/** @import { State } from "./state.js" */
/** @import { Scope } from "./tree.js" */
import { byId, closestTo, element, onKeys, pathStart, scrollWithin } from "./dom.js";
import { counted, duration, percent } from "./format.js";
import { addTooltip } from "./tooltip.js";

const FRAME_HEIGHT = 22;
const NARROWEST_FRAME = 2;
const NARROWEST_LABEL = 26;

export class FlameGraph {
  #view = byId("flame");
  #reset = /** @type {HTMLButtonElement} */ (byId("flame-reset"));
  /** @type {Map<Element | null, Scope>} */
  #frames = new Map();
  /** Scopes with something found at or under them. @type {Set<Scope>} */
  #leadingToFound = new Set();

  /** @param {State} state */
  constructor(state) {
    this.state = state;
    this.top = state.tree.root;
    state.on(["tree", "search"], () => this.#noteFound());
    state.on(["tree"], () => this.#zoom(state.tree.root));
    state.on(["search"], () => this.#showMatches());
    state.on(["selection"], () => this.#follow());
    state.on(["zoom"], () => this.#zoom(this.#current()));
    state.on(["unzoom"], () => this.#zoom(state.tree.root));
    new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(this.#view);

    this.#reset.addEventListener("click", () => this.#zoom(state.tree.root));
    this.#view.addEventListener("click", (event) => this.#click(event));
    addTooltip(this.#view, (event) => {
      const scope = this.#frames.get(closestTo(event, ".frame"));
      return scope && [scope.skipped + scope.name, describeFrame(scope, state.tree.whole)];
    });
    onKeys(this.#view, {
      ArrowUp: () => state.select(this.#current().parent ?? undefined),
      ArrowDown: () => state.select(this.#current().children[0]),
      ArrowLeft: () => this.#sideways(-1),
      ArrowRight: () => this.#sideways(1),
      Enter: () => this.#zoom(this.#current()),
      Escape: () => this.#zoom(state.tree.root),
    });
  }

  #current() {
    const { place, tree } = this.state;
    return place && !tree.isName(place) ? place : tree.root;
  }

  /** @param {number} step */
  #sideways(step) {
    const siblings = this.#current().parent?.children ?? [];
    this.state.select(siblings[siblings.indexOf(this.#current()) + step]);
  }

  /** @param {Event} event */
  #click(event) {
    const scope = this.#frames.get(closestTo(event, ".frame"));
    if (scope && (scope === this.state.place || scope.depth < this.top.depth)) this.#zoom(scope);
    this.state.select(scope);
  }

  /** @param {Scope} scope */
  #zoom(scope) {
    this.top = scope;
    this.#reset.disabled = !scope.parent;
    this.#draw();
  }

  /** Zooms out until the selection is in the picture. */
  #follow() {
    const current = this.#current();
    const lineage = current.lineage();
    let top = this.top;
    if (!top.lineage().includes(current))
      while (top.parent && !lineage.includes(top)) top = top.parent;
    this.#zoom(top);
    const y = current.depth * FRAME_HEIGHT;
    scrollWithin(this.#view, y, y + 1.5 * FRAME_HEIGHT);
  }

  /** Zooms out if the picture lacks any of them. */
  #showMatches() {
    const { top, state } = this;
    const isAround = new Set(top.lineage());
    /** @param {Scope} scope */
    const isDrawn = (scope) => isAround.has(scope) || scope.lineage().includes(top);
    this.#zoom(top.parent && state.matches.every(isDrawn) ? top : state.tree.root);
  }

  #noteFound() {
    this.#leadingToFound.clear();
    for (const scope of this.state.found ? this.state.tree.scopes.toReversed() : []) {
      if (this.state.isFound(scope)) this.#leadingToFound.add(scope);
      if (scope.parent && this.#leadingToFound.has(scope)) this.#leadingToFound.add(scope.parent);
    }
  }

  #draw() {
    const width = this.#view.clientWidth;
    const scale = width / (this.top.extent || 1);
    const layer = element("div", { role: "none" });
    let depth = this.top.depth;
    this.#frames.clear();

    /** @param {Scope} parent @param {number} left */
    const addChildren = (parent, left) => {
      const narrow = parent.children.filter((child) => child.extent * scale < NARROWEST_FRAME);
      let x = left;
      for (const child of parent.children) {
        if (child.extent * scale < NARROWEST_FRAME) continue;
        layer.append(this.#frame(child, x, child.extent * scale));
        addChildren(child, x);
        x += child.extent * scale;
      }
      if (narrow.length) layer.append(this.#crowd(narrow, x, scale));
      if (parent.children.length) depth = Math.max(depth, parent.depth + 1);
    };
    for (const scope of this.top.lineage()) layer.append(this.#frame(scope, 0, width));
    addChildren(this.top, 0);

    layer.style.height = `${(depth + 1) * FRAME_HEIGHT}px`;
    this.#view.replaceChildren(layer);
    if (layer.querySelector("#frame")) this.#view.setAttribute("aria-activedescendant", "frame");
    else this.#view.removeAttribute("aria-activedescendant");
  }

  /** @param {Scope} scope @param {number} x @param {number} width */
  #frame(scope, x, width) {
    const { state } = this;
    const { total, path, hidden } = scope.figures;
    const frame = element("div", {
      id: scope === state.place ? "frame" : undefined,
      class: `frame ${state.tree.colourClass(scope.rowName)}`,
      style: `${placement(scope, x, width)}; --own: ${(100 * total) / (scope.extent || 1)}%`,
      role: "treeitem",
      "aria-level": scope.depth + 1,
      "aria-label": `${scope.skipped}${scope.label}, ${duration(total)}`,
      "aria-selected": scope === state.selected || (!hidden && state.selectedPaths.has(path)),
    });
    frame.classList.toggle("above", scope.depth < this.top.depth);
    if (state.found) frame.classList.add(state.isFound(scope) ? "found" : "faded");
    if (width >= NARROWEST_LABEL) {
      const label = element("span", {}, scope.label);
      const named = scope.skipped ? element("p", {}, pathStart(scope.skipped), label) : label;
      frame.append(named, " ", element("small", {}, duration(total)));
    }
    this.#frames.set(frame, scope);
    return frame;
  }

  /**
   * Frames too narrow to draw. A gap in their place would read as their parent's self time.
   * @param {Scope[]} scopes @param {number} x @param {number} scale
   */
  #crowd(scopes, x, scale) {
    const width = scale * scopes.reduce((sum, scope) => sum + scope.extent, 0);
    const found = scopes.some((scope) => this.#leadingToFound.has(scope));
    return element("div", {
      class: `crowd ${found ? "found" : ""}`,
      style: placement(scopes[0], x, width),
      title: `${counted(scopes.length, "small scope")}: zoom in, or see the table`,
    });
  }
}

/** @param {Scope} scope @param {number} x @param {number} width */
function placement(scope, x, width) {
  return `left: ${x}px; top: ${scope.depth * FRAME_HEIGHT}px; width: ${width}px`;
}

/** @param {Scope} scope @param {string} whole */
function describeFrame({ figures, extent }, whole) {
  const times = `${duration(figures.total)} (${percent(figures.percent)} of ${whole} time)`;
  const text = `${times}, self ${duration(figures.self)}, ${counted(figures.calls, "call")}`;
  const more = extent > figures.total && "The scopes under it add up to more.";
  return [`${text}.`, more, figures.caveat].filter(Boolean).join(" ");
}
