/** @import { Figures } from "./data.js" */
import { clamp, element } from "./dom.js";
import { counted, duration } from "./format.js";

/**
 * The calls by duration, on the logarithmic scale that they were counted on.
 * @param {Figures} figures @param {number[]} edges
 */
export function histogram(figures, edges) {
  if (!figures.bars || figures.calls < 2) return "";
  const [first, width, calls] = figures.bars;
  /** @param {number} bar */
  const edge = (bar) => edges[first + bar * width];
  /** @param {number} time */
  const position = (time) => {
    const bar = Math.max(
      0,
      calls.findLastIndex((_, at) => edge(at) <= time),
    );
    const within = (time - edge(bar)) / (edge(bar + 1) - edge(bar) || 1);
    return (100 * (bar + clamp(within, 0, 1))) / calls.length;
  };

  const tallest = Math.max(...calls);
  const bars = calls.map((number, at) =>
    element("i", {
      title: `${counted(number, "call")} from ${duration(edge(at))} to ${duration(edge(at + 1))}`,
      style: number ? `--height: max(2px, ${(100 * number) / tallest}%)` : undefined,
    }),
  );
  const marks = /** @type {const} */ (["p50", "p90", "p99"]).map((name, line) => {
    const left = position(figures[name] ?? 0);
    const attributes = {
      class: left > 85 ? "mark late" : "mark",
      style: `left: ${left}%; --line: ${line}`,
    };
    return element("span", attributes, element("span", {}, name));
  });
  const description = `${counted(figures.calls, "call")} by duration`;
  return element(
    "figure",
    { class: "histogram" },
    element("div", { role: "img", "aria-label": description }, ...bars, ...marks),
    element(
      "figcaption",
      {},
      element("span", {}, duration(edge(0))),
      "calls by duration, log scale",
      element("span", {}, duration(edge(calls.length))),
    ),
  );
}
