// The selected scope's longest call, as far as the timeline has it.
/** @import { Lane, Level } from "./data.js" */
/** @import { State } from "./state.js" */

/** @typedef {{lane: Lane, level: Level, at: number, duration: number}} DrawnCall */

/** @type {Map<Lane, Map<number, DrawnCall>>} */
const longestByLane = new Map();

/** Of those that have ended and are drawn singly. @param {State} state */
export function longestDrawnCall(state) {
  /** @type {DrawnCall | undefined} */
  let longest;
  for (const lane of state.lanes())
    for (const path of state.selectedPaths) {
      const call = longestByPath(lane).get(path);
      if (call && call.duration > (longest?.duration ?? -1)) longest = call;
    }
  return longest;
}

/** @param {Lane} lane */
function longestByPath(lane) {
  const known = longestByLane.get(lane);
  if (known) return known;
  /** @type {Map<number, DrawnCall>} */
  const longest = new Map();
  for (const level of lane.levels) {
    const { paths, calls, durations } = level;
    const open = new Set(level.open);
    for (let at = 0; at < paths.length; at++)
      if (calls[at] === 1 && durations[at] > (longest.get(paths[at])?.duration ?? -1))
        if (!open.has(at)) longest.set(paths[at], { lane, level, at, duration: durations[at] });
  }
  longestByLane.set(lane, longest);
  return longest;
}
