// What profile_page.py packs. Times are in nanoseconds, and what was not measured is absent.
import { byId } from "./dom.js";

/**
 * @typedef {object} Figures
 * @property {number} path of the row, or of the row that a fold hangs from
 * @property {string} [name] of a module's row by name
 * @property {number} calls
 * @property {number} total
 * @property {number} self
 * @property {number} percent
 * @property {number} [hidden] how many rows a fold stands for
 * @property {number} [open]
 * @property {string} [caveat]
 * @property {number} [min]
 * @property {number} [max]
 * @property {number} [mean]
 * @property {number} [std]
 * @property {number} [p50]
 * @property {number} [p90]
 * @property {number} [p99]
 * @property {[first: number, width: number, calls: number[]]} [bars] in buckets of `edges`
 */

/**
 * The slices at one depth of a lane, in order. One of several calls is a block, whose path is -1
 * if theirs differ. `open` lists positions.
 * @typedef {Record<"starts" | "durations" | "paths" | "calls" | "open", number[]>} Level
 * @typedef {{title: string, kind: string, levels: Level[]}} Lane
 * @typedef {{title: string, lowest: number, highest: number, times: number[], values: number[]}} Counter
 * @typedef {"name" | "calls" | "total" | "self" | "min" | "max" | "mean" | "p99" | "percent"} SortKey
 */

/**
 * @typedef {Record<string, string[][]>} Details entries of a few lines, under headings
 * @typedef {[kernel: number, path: number, launcher: string, calls: number, total: number]} Launch
 */

/**
 * @typedef {object} TreeSource
 * @property {string} kind
 * @property {string} title
 * @property {string} note on its times
 * @property {string} whole the time that its rows' percentages are of
 * @property {number | null} gpuTime of all GPU work, unless this is the host's tree
 * @property {Figures[]} paths
 * @property {Figures[]} names
 * @property {number[]} colours of the first names
 */

/**
 * @typedef {object} Payload
 * @property {number} wall
 * @property {Record<number, [parent: number, name: string, shortName: string]>} paths
 * @property {Record<number, string>} modules by path: the name of a module's row by name
 * @property {Record<number, string>} classes by path, of modules
 * @property {number[]} edges the lowest duration in each bucket
 * @property {string[]} fields of the rows of trees, which are packed as lists
 * @property {TreeSource[]} trees
 * @property {Record<number, Details>} details by path
 * @property {[name: string, details: Details][]} detailsByName of imported operators
 * @property {Launch[]} launches longest first
 * @property {Record<number, number[]>} forward by a backward pass's path: those with its details
 * @property {boolean} lostEvents
 * @property {Lane[]} lanes
 * @property {Counter[]} counters
 * @property {string} kind of the tree to show first, if there is one
 * @property {SortKey} sort
 * @property {boolean} byName
 */

/** @returns {Promise<Payload>} */
export async function unpack() {
  const text = atob(byId("payload").textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  /** @type {Payload} */
  const payload = JSON.parse(await new Response(stream).text());
  for (const { starts } of payload.lanes.flatMap((lane) => lane.levels))
    for (let at = 1; at < starts.length; at++) starts[at] += starts[at - 1];
  /** @param {any} values */
  const named = (values) => {
    /** @type {any} */
    const row = {};
    for (let at = 0; at < values.length; at++) row[payload.fields[at]] = values[at] ?? undefined;
    return row;
  };
  for (const tree of payload.trees)
    [tree.paths, tree.names] = [tree.paths.map(named), tree.names.map(named)];
  return payload;
}

/**
 * The row by name that holds a path.
 * @param {Pick<Payload, "paths" | "modules">} payload @param {number} path
 */
export function rowNameOf(payload, path) {
  return payload.modules[path] ?? payload.paths[path]?.[1] ?? "";
}

/**
 * The names of a path, from below `under`.
 * @param {Pick<Payload, "paths">} payload @param {number} path
 */
export function partsOf(payload, path, under = -1) {
  const parts = [];
  for (let at = path; at >= 0 && at !== under; at = payload.paths[at][0])
    parts.push(payload.paths[at][1]);
  return parts.reverse();
}
