import { clamp } from "./dom.js";

const SHORTEST_VIEW = 20;

/** The stretch of time that the timeline shows. */
export class Viewport {
  /** @param {number} first @param {number} last @param {() => void} changed */
  constructor(first, last, changed) {
    this.first = this.start = first;
    this.whole = this.span = Math.max(last - first, SHORTEST_VIEW);
    this.changed = changed;
  }

  get end() {
    return this.start + this.span;
  }

  /** @param {number} start @param {number} span */
  show(start, span) {
    this.span = clamp(span, SHORTEST_VIEW, this.whole);
    this.start = clamp(start, this.first, this.first + this.whole - this.span);
    this.changed();
  }

  /** @param {number} factor @param {number} anchor the fraction of the width that stays put */
  zoom(factor, anchor = 0.5) {
    const span = clamp(this.span / factor, SHORTEST_VIEW, this.whole);
    this.show(this.start + anchor * (this.span - span), span);
  }

  /** @param {number} fraction of the width */
  move(fraction) {
    this.show(this.start + fraction * this.span, this.span);
  }

  /** Round times, at least `span / most` apart. @param {number} most */
  ticks(most) {
    const least = Math.max(this.span / most, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((lead) => lead * power >= least) ?? 10);
    const times = [];
    for (let at = Math.ceil(this.start / step); at * step < this.end && times.length <= most; at++)
      times.push(at * step);
    return { step, times };
  }
}

/**
 * Dragging, pinching and the wheel. The plain wheel is left to scroll the page.
 * @param {HTMLElement} area @param {Viewport} viewport @param {(event: MouseEvent) => void} click
 */
export function addGestures(area, viewport, click) {
  /** The last x of each pointer that is down. @type {Map<number, number>} */
  const pointers = new Map();
  let travelled = 0;
  /** @param {number} x */
  const anchor = (x) => (x - area.getBoundingClientRect().left) / area.clientWidth;

  area.addEventListener("pointerdown", (event) => {
    if (event.button === 0) pointers.set(event.pointerId, event.clientX);
    travelled = 0;
  });
  addEventListener("pointermove", ({ pointerId, clientX, buttons }) => {
    if (!buttons) pointers.delete(pointerId); // released outside the window
    const last = pointers.get(pointerId);
    if (last === undefined) return;
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    if (other === undefined) viewport.move((last - clientX) / area.clientWidth);
    else
      viewport.zoom((Math.abs(clientX - other) + 1) / (Math.abs(last - other) + 1), anchor(other));
    travelled += Math.abs(last - clientX);
    pointers.set(pointerId, clientX);
  });
  for (const ending of /** @type {const} */ (["pointerup", "pointercancel"]))
    addEventListener(ending, (event) => pointers.delete(event.pointerId));
  area.addEventListener("click", (event) => travelled < 5 && click(event));
  area.addEventListener(
    "wheel",
    (event) => {
      if (event.ctrlKey || event.metaKey)
        viewport.zoom(Math.exp(clamp(-event.deltaY, -40, 40) / 100), anchor(event.clientX));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
        viewport.move(event.deltaX / area.clientWidth);
      else return;
      event.preventDefault();
    },
    { passive: false },
  );
}
