import { byId, clamp, element } from "./dom.js";
import { inOrder } from "./format.js";

/**
 * @param {HTMLElement} target
 * @param {(event: PointerEvent) => [title: string, text: string] | undefined} describe
 */
export function addTooltip(target, describe) {
  const tooltip = byId("tooltip");
  target.addEventListener("pointermove", (event) => {
    const lines = event.buttons ? undefined : describe(event);
    tooltip.hidden = !lines;
    if (!lines) return;
    tooltip.replaceChildren(element("b", {}, inOrder(lines[0])), lines[1]);
    const { clientWidth, clientHeight } = document.documentElement;
    const fitsBelow = event.clientY + 20 + tooltip.offsetHeight < clientHeight;
    const left = clamp(event.clientX + 12, 0, clientWidth - tooltip.offsetWidth - 4);
    const top = event.clientY + (fitsBelow ? 20 : -12 - tooltip.offsetHeight);
    tooltip.style.translate = `${left}px ${top}px`;
  });
  target.addEventListener("pointerleave", () => {
    tooltip.hidden = true;
  });
}
