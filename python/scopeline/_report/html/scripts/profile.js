// The script of a profile's page.
import { unpack } from "./data.js";
import { showDetails } from "./details.js";
import { byId, closestTo, element, onChoice, showChoice } from "./dom.js";
import { connectFindings } from "./findings.js";
import { FlameGraph } from "./flame.js";
import { counted } from "./format.js";
import { markReady, setUpPage } from "./page.js";
import { State } from "./state.js";
import { ScopeTable } from "./table.js";
import { Timeline } from "./timeline.js";

const TOOLBAR_HEIGHT = 48;
/** @type {Record<string, string>} */
const KIND_NOTES = {
  gpu: "GPU time is a scope's time on its stream, or that of the kernels that an operator launched.",
  kernels: "Streams overlap, so kernels can add up to more than the time that a GPU was busy.",
};

/** @param {State} state */
function connectSearch(state) {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  input.addEventListener("input", () => state.search(input.value));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.select();
    input.focus();
  });
  const matches = () => state.tree.scopes.filter((scope) => state.found && state.isFound(scope));
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    const largest = matches().sort((left, right) => right.figures.total - left.figures.total);
    const now = state.selected ? largest.indexOf(state.selected) : -1;
    state.select(largest[(now + 1) % largest.length]);
  });
  state.on(["tree", "search"], () => {
    byId("matches").textContent = state.found ? `${counted(matches().length, "path")} found` : "";
  });
}

/** @param {State} state */
function connectSummary(state) {
  byId("summary").addEventListener("click", (event) => {
    const name = closestTo(event, "[data-name]")?.dataset.name;
    if (name === undefined) return;
    state.show(closestTo(event, "[data-kind]")?.dataset.kind ?? "");
    const paths = state.tree.scopes.filter((scope) => scope.rowName === name);
    state.select(paths.length === 1 ? paths[0] : state.tree.byName.get(name));
  });
}

/** @param {Element} section */
function goTo(section) {
  scrollBy(0, section.getBoundingClientRect().top - TOOLBAR_HEIGHT);
  /** @type {HTMLElement | null} */ (section.querySelector("[tabindex]"))?.focus({
    preventScroll: true,
  });
}

/** Buttons, since in a notebook's frame a link to an anchor would load the notebook there. */
function listContents() {
  for (const section of document.querySelectorAll("main > section.card[id]")) {
    const title = section.querySelector("h2")?.firstChild?.textContent?.trim() ?? "";
    const button = element("button", { type: "button", class: "link" }, title);
    button.addEventListener("click", () => goTo(section));
    byId("contents").append(button);
  }
  byId("contents").hidden = byId("contents").children.length < 2;
}

/** @param {State} state */
function connectScopes(state) {
  new FlameGraph(state);
  new ScopeTable(state);
  listContents();
  connectSearch(state);
  connectSummary(state);
  onChoice(byId("kinds"), (kind) => state.show(kind));
  state.on(["selection"], () => showDetails(state));
  state.on(["tree"], () => {
    showChoice(byId("kinds"), state.tree.kind);
    byId("kind-note").textContent = KIND_NOTES[state.tree.kind] ?? "";
  });
  state.show(state.payload.kind);
}

setUpPage();
connectFindings(goTo);
const shared = new State(await unpack());
if (shared.trees.length) connectScopes(shared);
if (document.getElementById("timeline")) new Timeline(shared);
markReady();
