// The script of a profile's page.
import { unpack } from "./data.js";
import { showDetails } from "./details.js";
import { byId, onChoice, showChoice } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { connectLinks, listContents } from "./links.js";
import { markReady, setUpPage } from "./page.js";
import { connectSearch } from "./searchbox.js";
import { State } from "./state.js";
import { ScopeTable } from "./table.js";
import { Timeline } from "./timeline.js";

/** @param {State} state */
function connectScopes(state) {
  new FlameGraph(state);
  new ScopeTable(state);
  listContents();
  connectSearch(state);
  onChoice(byId("kinds"), (kind) => state.show(kind));
  state.on(["selection"], () => showDetails(state));
  state.on(["tree"], () => {
    showChoice(byId("kinds"), state.tree.kind);
    const areKernels = state.tree.kind === "kernels";
    const isFlat = state.tree.scopes.every(({ depth }) => depth === 0);
    byId("table").classList.toggle("kernels", areKernels);
    byId("table").classList.toggle("without-self", areKernels && isFlat);
    byId("kind-note").textContent = state.tree.note;
  });
  state.show(state.payload.kind);
}

setUpPage();
const shared = new State(await unpack());
if (shared.trees.length) connectScopes(shared);
if (document.getElementById("timeline")) new Timeline(shared);
connectLinks(shared);
markReady();
