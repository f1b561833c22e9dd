// What every page has: the theme, and tables that sort.
import { byId } from "./dom.js";

export function setUpPage() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => setTheme(system.matches));
  byId("theme").addEventListener("click", () => setTheme(byId("theme").ariaPressed !== "true"));
  setTheme(system.matches);
  for (const table of document.querySelectorAll("table"))
    for (const heading of table.matches(".sortable") ? table.rows[0].cells : [])
      heading.addEventListener("click", () => sortBy(table, heading));
}

/** Notes when the page became usable. It waits a frame, in which a timeline is first painted. */
export function markReady() {
  requestAnimationFrame(() => {
    document.body.dataset.readyMs = performance.now().toFixed();
  });
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").ariaPressed = String(dark);
  dispatchEvent(new Event("themechange"));
}

/** @param {HTMLTableElement} table @param {HTMLTableCellElement} heading */
function sortBy(table, heading) {
  const isText = heading.classList.contains("text");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : !isText;
  for (const other of table.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";

  const rows = [...table.tBodies[0].rows].sort((left, right) => {
    const [first, second] = [left, right].map((row) => row.cells[heading.cellIndex]);
    const order = isText
      ? first.textContent.localeCompare(second.textContent, "en", { numeric: true })
      : Number(first.dataset.value) - Number(second.dataset.value);
    const unmeasuredLast = Number(first.dataset.value === "") - Number(second.dataset.value === "");
    return unmeasuredLast || (descending ? -order : order);
  });
  table.tBodies[0].append(...rows);
}
