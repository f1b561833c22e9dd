/** @import { Counter, Lane, Level } from "./data.js" */
/** @import { State } from "./state.js" */
/** @import { Viewport } from "./viewport.js" */
import { rowNameOf } from "./data.js";
import { count } from "./format.js";

const GRAPHEMES = new Intl.Segmenter();
/** Of each grapheme, in the labels' font. @type {Map<string, number>} */
const graphemeWidths = new Map();

/** The position of the last time that is at most `time`, or -1. @param {number[]} times @param {number} time */
export function lastAtOrBefore(times, time) {
  let low = 0;
  let high = times.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (times[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** Paints one picture of the timeline. */
export class Painter {
  /** @type {Map<string, string>} */
  #colours = new Map();

  /**
   * @param {HTMLCanvasElement} canvas @param {HTMLElement} area that it covers
   * @param {State} state @param {Viewport} viewport
   */
  constructor(canvas, area, state, viewport) {
    this.state = state;
    this.viewport = viewport;
    this.width = area.clientWidth;
    this.height = area.clientHeight;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    canvas.style.height = `${this.height}px`;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.style = getComputedStyle(canvas);
    this.context.font = `12px ${this.style.fontFamily}`;
    this.context.textBaseline = "middle";
  }

  /** @param {number} time */
  x(time) {
    return ((time - this.viewport.start) / this.viewport.span) * this.width;
  }

  /** @param {string} name of a colour in theme.css */
  #use(name) {
    if (!this.#colours.has(name)) this.#colours.set(name, this.style.getPropertyValue(`--${name}`));
    this.context.fillStyle = this.context.strokeStyle = this.#colours.get(name) ?? "";
  }

  /** @param {number[]} times */
  grid(times) {
    this.#use("rule");
    for (const time of times) this.context.fillRect(Math.round(this.x(time)), 0, 1, this.height);
  }

  /** @param {Level} level @param {Lane} lane @param {number} y @param {number} height */
  level({ starts, durations, paths, calls }, lane, y, height) {
    const { context, state, viewport } = this;
    const tree = state.treeOf(lane.kind);
    const hasSelection = state.lanes().includes(lane);
    const marked = [];
    let painted = -1;
    let paintedFound = -1;
    const first = Math.max(0, lastAtOrBefore(starts, viewport.start));
    for (let at = first; at < starts.length && starts[at] < viewport.end; at++) {
      const left = Math.max(this.x(starts[at]), 0);
      const right = Math.min(this.x(starts[at] + durations[at]), this.width);
      if (right < 0) continue;
      if (hasSelection && state.selectedPaths.has(paths[at])) marked.push([left, right]);
      const isFound = state.found?.paths.has(paths[at]);
      if (right < (isFound ? paintedFound : painted)) continue;

      const [, , shortName] = state.payload.paths[paths[at]] ?? [];
      const own = state.found ? undefined : tree?.colourOf(rowNameOf(state.payload, paths[at]));
      const colour = isFound ? "found" : `colour${own ?? "less"}`;
      const width = Math.max(right - left - (right - left > 3 ? 1 : 0), 1);
      context.globalAlpha = isFound === false ? 0.55 : 1;
      const isSlim = width < 3 || height < 14;
      this.#use(isSlim && colour === "colourless" ? "slim" : colour);
      context.fillRect(left, y, width, height > 3 ? height - 1 : height);
      painted = left + width;
      if (isFound) paintedFound = painted;
      if (height < 14 || width < 28) continue;
      const label =
        calls[at] > 1 ? `${count(calls[at])} × ${shortName ?? "short calls"}` : shortName;
      this.#use(colour === "colourless" ? "text" : "ink");
      this.#label(label, left + 4, y + height / 2, width - 7);
    }
    context.globalAlpha = 1;
    this.#underline(marked, y + height - 1, height < 14 ? 1 : 2);
  }

  /** @param {number[][]} spans @param {number} bottom @param {number} thickness */
  #underline(spans, bottom, thickness) {
    this.#use("text");
    let painted = -1;
    for (const [left, right] of spans) {
      if (right < painted) continue;
      painted = Math.max(right, left + 1);
      this.context.fillRect(left, bottom - thickness, painted - left, thickness);
    }
  }

  /** @param {string} text @param {number} x @param {number} y @param {number} width */
  #label(text, x, y, width) {
    const room = width - this.#widthOf("…");
    let used = 0;
    let cut = 0;
    for (const { segment, index } of GRAPHEMES.segment(text)) {
      used += this.#widthOf(segment);
      if (used <= room) cut = index + segment.length;
      if (used > width) break;
    }
    this.context.fillText(used > width ? `${text.slice(0, cut)}…` : text, x, y);
  }

  /** @param {string} grapheme */
  #widthOf(grapheme) {
    const width = graphemeWidths.get(grapheme) ?? this.context.measureText(grapheme).width;
    graphemeWidths.set(grapheme, width);
    return width;
  }

  /** @param {number} start @param {number} duration @param {number} y @param {number} height */
  outline(start, duration, y, height) {
    const left = Math.max(this.x(start), -2);
    const right = Math.min(this.x(start + duration), this.width + 2);
    this.#use("text");
    this.context.lineWidth = 2;
    if (right >= left) this.context.strokeRect(left, y, right - left, height - 1);
  }

  /** A value holds until the next sample. @param {Counter} counter @param {number} y @param {number} height */
  counter({ times, values, lowest, highest }, y, height) {
    const { context, viewport } = this;
    const floor = Math.min(lowest, 0);
    /** @param {number} value */
    const yOf = (value) => y + height * (1 - (value - floor) / (Math.max(highest, 0) - floor || 1));
    const first = Math.max(0, lastAtOrBefore(times, viewport.start));
    let left = Math.max(this.x(times[first]), -2);
    context.beginPath();
    context.moveTo(left, yOf(0));
    for (let at = first; at < times.length && times[at] <= viewport.end; at++) {
      context.lineTo(left, yOf(values[at]));
      left = Math.min(this.x(times[at + 1] ?? Infinity), this.width + 2);
      context.lineTo(left, yOf(values[at]));
    }
    context.lineTo(left, yOf(0));
    this.#use("accent");
    context.lineWidth = 1;
    context.stroke();
    context.globalAlpha = 0.2;
    context.fill();
    context.globalAlpha = 1;
  }
}
