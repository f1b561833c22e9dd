// What a text finds. It may be part of a name, of the end of a path, or of a module's class.
/** @import { Payload } from "./data.js" */
import { partsOf } from "./data.js";

/**
 * `names` are the rows by name that were asked for as a whole.
 * @typedef {{text: string, paths: Set<number>, names: Set<string>}} Found
 */

/** Null for an empty text. @param {Payload} payload @param {string} text @returns {Found | null} */
export function find(payload, text) {
  const wanted = text.replaceAll("\u200e", "").trim().toLowerCase();
  if (!wanted) return null;
  const pieces = wanted.split("*");
  const slashes = wanted.split("/").length - 1;
  /** @type {Found} */
  const found = { text, paths: new Set(), names: new Set() };
  for (const key in payload.paths) {
    const path = Number(key);
    const [, name, shortName] = payload.paths[path];
    const module = payload.modules[path];
    const isNamed = module
      ? fits(pieces, module, module.length - module.lastIndexOf("/") - 1)
      : fits(pieces, name, name.length) ||
        (shortName !== name && fits(pieces, shortName, shortName.length));
    if (isNamed) found.names.add(module ?? name);
    const type = module ? ` (${payload.classes[path]})` : "";
    const above = slashes ? partsOf(payload, path).slice(-1 - slashes, -1) : [];
    const own = name + type;
    if (isNamed || ((slashes || type) && fits(pieces, [...above, own].join("/"), own.length)))
      found.paths.add(path);
  }
  return found;
}

/**
 * Whether a text has the pieces in order, and the last reaches into its end.
 * @param {string[]} pieces @param {string} text @param {number} end a number of characters
 */
function fits(pieces, text, end) {
  const lower = text.toLowerCase();
  let from = 0;
  for (let at = 0; at < pieces.length - 1; at++) {
    const start = lower.indexOf(pieces[at], from);
    if (start < 0) return false;
    from = start + pieces[at].length;
  }
  const last = pieces[pieces.length - 1];
  const start = lower.lastIndexOf(last);
  return start >= from && start + last.length >= lower.length - end;
}
