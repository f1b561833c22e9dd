/** @import { State } from "./state.js" */
/** @import { Slice } from "./tracks.js" */
import { longestDrawnCall } from "./calls.js";
import { byId, closestTo, element, onChoice, onKeys, scrollWithin } from "./dom.js";
import { count, counted, duration, inOrder, instant } from "./format.js";
import { lastAtOrBefore, Painter } from "./painter.js";
import { addTooltip } from "./tooltip.js";
import { CounterTrack, LaneTrack } from "./tracks.js";
import { addGestures, Viewport } from "./viewport.js";

const LEVELS_THAT_FIT = 24;
const TICK_SPACING = 110;
const REACH = 2; // pixels beside a slice that still point at it

export class Timeline {
  #view = byId("timeline");
  #canvas = /** @type {HTMLCanvasElement} */ (this.#view.querySelector("canvas"));
  #isStale = false;
  /** @type {Slice | undefined} */
  #picked;

  /** @param {State} state */
  constructor(state) {
    const { lanes, counters } = state.payload;
    const redraw = () => this.#redraw();
    const isCrowded =
      lanes.length > 1 && lanes.flatMap((lane) => lane.levels).length > LEVELS_THAT_FIT;
    this.state = state;
    this.viewport = new Viewport(...limitsOf(state), redraw);
    this.lanes = lanes.map((lane) => new LaneTrack(lane, isCrowded, redraw));
    this.counters = counters.map((counter) => new CounterTrack(counter));
    byId("lanes").append(...[...this.lanes, ...this.counters].map((track) => track.element));

    state.on(["tree", "selection", "search"], redraw);
    state.on(["longest"], () => this.#showLongest());
    new ResizeObserver(redraw).observe(this.#view);
    this.#view.addEventListener("scroll", redraw);
    addEventListener("themechange", redraw);

    addGestures(byId("lanes"), this.viewport, (event) => this.#click(event));
    byId("lanes").addEventListener("dblclick", (event) => this.#doubleClick(event));
    addTooltip(byId("lanes"), (event) => this.#describeAt(event));
    /** @type {Record<string, () => void>} */
    const actions = {
      "+": () => this.viewport.zoom(2),
      "=": () => this.viewport.zoom(2),
      "-": () => this.viewport.zoom(0.5),
      0: () => this.viewport.zoom(0),
      ArrowLeft: () => this.viewport.move(-0.2),
      ArrowRight: () => this.viewport.move(0.2),
      n: () => this.#step(1),
      p: () => this.#step(-1),
    };
    onKeys(this.#view, actions);
    onChoice(byId("zoom"), (key) => actions[key]());
    for (const row of document.querySelectorAll("tr[data-stretch]"))
      this.#link(/** @type {HTMLTableRowElement} */ (row));
  }

  /** Makes a row about a stretch of time lead to it, if it has events. @param {HTMLTableRowElement} row */
  #link(row) {
    const [start, length] = (row.dataset.stretch ?? "").split(" ").map(Number);
    const hasCalls = this.lanes.some(
      ({
        lane: {
          levels: [{ starts, durations }],
        },
      }) => {
        const at = lastAtOrBefore(starts, start + length);
        return starts[at] + durations[at] > start;
      },
    );
    if (!hasCalls) return;
    const button = element(
      "button",
      { type: "button", class: "link", title: "Show in the timeline" },
      ...row.cells[0].childNodes,
    );
    button.addEventListener("click", () => {
      this.viewport.show(start - length / 20, 1.1 * length);
      this.#view.focus();
    });
    row.cells[0].append(button);
  }

  /** @param {MouseEvent} event */
  #fractionAt(event) {
    return (event.clientX - this.#canvas.getBoundingClientRect().left) / this.#view.clientWidth;
  }

  /** @param {MouseEvent} event */
  #timeAt(event) {
    return this.viewport.start + this.#fractionAt(event) * this.viewport.span;
  }

  /** @param {MouseEvent} event @returns {Slice | undefined} */
  #sliceAt(event) {
    const track = this.lanes.find(({ area }) => area === event.target);
    const level = track?.lane.levels[Math.floor(event.offsetY / track.levelHeight)];
    if (!track || !level) return undefined;
    const time = this.#timeAt(event);
    const before = lastAtOrBefore(level.starts, time);
    const past = before < 0 ? Infinity : time - level.starts[before] - level.durations[before];
    const ahead = (level.starts[before + 1] ?? Infinity) - time;
    const isNear = Math.min(past, ahead) <= (REACH * this.viewport.span) / this.#view.clientWidth;
    return isNear ? { track, level, at: past <= ahead ? before : before + 1 } : undefined;
  }

  /** @param {MouseEvent} event @returns {[string, string] | undefined} */
  #describeAt(event) {
    const slice = this.#sliceAt(event);
    if (slice) return this.#describe(slice);
    const counter = this.counters.find(({ area }) => area === event.target)?.counter;
    const value = counter?.values[lastAtOrBefore(counter.times, this.#timeAt(event))];
    return counter && value !== undefined ? [counter.title, count(value)] : undefined;
  }

  /** @param {Slice} slice @returns {[string, string]} */
  #describe({ level, at }) {
    const [start, length, calls] = [level.starts[at], level.durations[at], level.calls[at]];
    const block = calls > 1 ? `${counted(calls, "call")} within ` : "";
    const open = level.open.includes(at) ? ", still open" : "";
    const when = instant(start, length / 10, Math.abs(start));
    const name = this.state.payload.paths[level.paths[at]]?.[1] ?? "Several scopes";
    return [name, `${block}${duration(length)} at ${when}${open}`];
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const slice = this.#sliceAt(event);
    if (!slice) return;
    this.#pick(slice, false);
    const tree = this.state.treeOf(slice.track.lane.kind);
    const scope = tree?.byPath.get(slice.level.paths[slice.at]);
    if (!tree || !scope) return;
    // The parts above change their height, and the slice must stay under the pointer.
    const before = this.#view.getBoundingClientRect().top;
    this.state.show(tree.kind);
    this.state.select(scope);
    scrollBy(0, this.#view.getBoundingClientRect().top - before);
  }

  /** To the call under the pointer, or else in on that moment. @param {MouseEvent} event */
  #doubleClick(event) {
    const slice = this.#sliceAt(event);
    if (slice) this.#pick(slice, true);
    else if (!closestTo(event, "button")) this.viewport.zoom(2, this.#fractionAt(event));
  }

  /** @param {Slice} slice @param {boolean} zoom */
  #pick(slice, zoom) {
    const { track, level, at } = slice;
    this.#picked = slice;
    byId("call").textContent = inOrder(this.#describe(slice).join(": "));
    this.#redraw();
    if (!zoom) return;
    this.viewport.show(level.starts[at] - level.durations[at] / 4, 1.5 * level.durations[at]);
    track.setSqueezed(false);
    scrollWithin(this.#view, track.topOf(level) - 40, track.topOf(level) + 80);
  }

  /** The selected scope's calls that are drawn singly, in order of start. */
  #selectedCalls() {
    /** @type {Slice[]} */
    const slices = [];
    const lanes = this.state.lanes();
    for (const track of this.lanes.filter(({ lane }) => lanes.includes(lane)))
      for (const level of track.lane.levels)
        for (const [at, path] of level.paths.entries())
          if (level.calls[at] === 1 && this.state.selectedPaths.has(path))
            slices.push({ track, level, at });
    return slices.sort((left, right) => left.level.starts[left.at] - right.level.starts[right.at]);
  }

  /** @param {number} step */
  #step(step) {
    const calls = this.#selectedCalls();
    const now = calls.findIndex(
      ({ level, at }) => level === this.#picked?.level && at === this.#picked.at,
    );
    const next = calls.at(now < 0 ? Math.min(step, 0) : (now + step) % calls.length);
    if (next) this.#pick(next, true);
  }

  #showLongest() {
    const call = longestDrawnCall(this.state);
    const track = this.lanes.find(({ lane }) => lane === call?.lane);
    if (!call || !track) return;
    this.#pick({ track, level: call.level, at: call.at }, true);
    this.#view.focus();
  }

  #redraw() {
    if (!this.#isStale) requestAnimationFrame(() => this.#draw());
    this.#isStale = true;
  }

  #draw() {
    this.#isStale = false;
    const { viewport } = this;
    const { scrollTop, clientHeight } = this.#view;
    const painter = new Painter(this.#canvas, this.#view, this.state, viewport);
    this.#drawAxis(painter);
    for (const { lane, area, levelHeight } of this.lanes)
      for (const [depth, level] of lane.levels.entries()) {
        const y = area.offsetTop + depth * levelHeight - scrollTop;
        if (y > -levelHeight && y < clientHeight) painter.level(level, lane, y, levelHeight);
      }
    for (const { counter, area } of this.counters)
      painter.counter(counter, area.offsetTop - scrollTop, area.offsetHeight);
    if (!this.#picked) return;
    const { track, level, at } = this.#picked;
    painter.outline(
      level.starts[at],
      level.durations[at],
      track.topOf(level) - scrollTop,
      track.levelHeight,
    );
  }

  /** @param {Painter} painter */
  #drawAxis(painter) {
    const { start, end, span, whole } = this.viewport;
    const { step, times } = this.viewport.ticks(Math.max(painter.width / TICK_SPACING, 3));
    painter.grid(times);
    /** @param {number} time */
    const tick = (time) =>
      element("span", { style: `left: ${painter.x(time)}px` }, instant(time, step, end));
    byId("axis").replaceChildren(...times.map(tick));
    const from = instant(start, span / 100, end);
    const text =
      span < whole ? `Showing ${duration(span)} from ${from}.` : `Showing all ${duration(span)}.`;
    if (byId("range").textContent !== text) byId("range").textContent = text;
  }
}

/** From the first to the last of what is drawn. @param {State} state @returns {[number, number]} */
function limitsOf({ payload: { lanes, counters } }) {
  const times = [
    ...lanes.flatMap(({ levels: [{ starts, durations }] }) => [
      starts[0],
      starts[starts.length - 1] + durations[starts.length - 1],
    ]),
    ...counters.flatMap(({ times }) => [times[0], times[times.length - 1]]),
  ];
  return [Math.min(...times), Math.max(...times)];
}
