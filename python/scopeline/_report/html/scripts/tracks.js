/** @import { Counter, Lane, Level } from "./data.js" */
import { element } from "./dom.js";
import { count } from "./format.js";

const LEVEL_HEIGHT = 19;
const SQUEEZED_HEIGHT = 110;
const COUNTER_HEIGHT = 34;
const LEVELS_NEVER_SQUEEZED = 8;

/** @typedef {{track: LaneTrack, level: Level, at: number}} Slice */

/** The place of a lane in the timeline. Its slices are painted on the canvas behind it. */
export class LaneTrack {
  area = element("div");

  /** @param {Lane} lane @param {boolean} isCrowded @param {() => void} changed */
  constructor(lane, isCrowded, changed) {
    this.lane = lane;
    this.changed = changed;
    this.toggle = element("button", { type: "button", title: lane.title }, lane.title);
    if (lane.kind !== "host") this.toggle.append(element("small", {}, "GPU"));
    this.toggle.addEventListener("click", () =>
      this.setSqueezed(this.levelHeight === LEVEL_HEIGHT),
    );
    this.element = element("div", { class: "track" }, this.toggle, this.area);
    this.levelHeight = LEVEL_HEIGHT;
    this.setSqueezed(isCrowded && lane.levels.length > LEVELS_NEVER_SQUEEZED);
  }

  /** A squeezed lane keeps its shape, and loses its labels. @param {boolean} squeezed */
  setSqueezed(squeezed) {
    const depth = this.lane.levels.length;
    const thin = Math.max(2, Math.min(6, Math.floor(SQUEEZED_HEIGHT / depth)));
    this.levelHeight = squeezed ? thin : LEVEL_HEIGHT;
    this.toggle.ariaExpanded = String(!squeezed);
    this.area.style.height = `${depth * this.levelHeight}px`;
    this.changed();
  }

  /** @param {Level} level */
  topOf(level) {
    return this.area.offsetTop + this.lane.levels.indexOf(level) * this.levelHeight;
  }
}

export class CounterTrack {
  area = element("div", { style: `height: ${COUNTER_HEIGHT}px` });

  /** @param {Counter} counter */
  constructor(counter) {
    this.counter = counter;
    const range = element("small", {}, `${count(counter.lowest)} to ${count(counter.highest)}`);
    const title = element("p", {}, counter.title, range);
    this.element = element("div", { class: "track counter" }, title, this.area);
  }
}
