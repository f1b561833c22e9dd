/** @import { State } from "./state.js" */
import { byId, linkButton } from "./dom.js";
import { count, counted } from "./format.js";
import { find } from "./search.js";

/** @param {State} state */
export function connectSearch(state) {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  input.addEventListener("input", () => state.search(find(state.payload, input.value)));
  input.addEventListener("keydown", (event) => event.key === "Enter" && selectNextMatch(state));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.select();
    input.focus();
  });
  state.on(["tree", "search"], () => {
    if (state.found || input.value.trim()) input.value = state.found?.text ?? "";
    showMatches(state);
  });
}

/** The other trees that have matches which this one lacks. @param {State} state */
function matchesElsewhere({ trees, tree: shown, found }) {
  const lacking = [...(found?.paths ?? [])].filter((path) => !shown.byPath.has(path));
  return trees.filter((tree) => lacking.some((path) => tree.byPath.has(path)));
}

/** @param {State} state */
function showMatches(state) {
  const { found, matches, tree } = state;
  const where = state.trees.length > 1 ? ` in ${tree.title}` : "";
  const folded = !matches.length && tree.hasFolds ? ", but small rows are folded" : "";
  const text = `${counted(matches.length, "path")} found${where}${folded}`;
  byId("matches").textContent = found ? text : "";
  byId("elsewhere").replaceChildren(
    ...matchesElsewhere(state).map(({ kind, title, scopes }) => {
      const there = scopes.filter((scope) => state.isFound(scope)).length;
      return linkButton(`${count(there)} in ${title}`, () => showMatchesIn(state, kind));
    }),
  );
}

/** @param {State} state @param {string} kind */
function showMatchesIn(state, kind) {
  state.show(kind);
  state.select(largestFirst(state)[0]);
}

/** @param {State} state */
function largestFirst({ matches }) {
  return matches.toSorted((left, right) => right.figures.total - left.figures.total);
}

/** @param {State} state */
function selectNextMatch(state) {
  const rows = [...new Set(largestFirst(state).map((scope) => state.rowOf(scope)))];
  const [other] = matchesElsewhere(state);
  const now = state.selected ? rows.indexOf(state.selected) : -1;
  if (rows.length) state.select(rows[(now + 1) % rows.length]);
  else if (other) showMatchesIn(state, other.kind);
}
