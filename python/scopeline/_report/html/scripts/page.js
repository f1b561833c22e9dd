// What every page has: the theme, and tables that sort.
import { byId } from "./dom.js";

const THEME_KEY = "scopeline-theme";

export function setUpPage() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const follow = () =>
    setTheme((storage()?.getItem(THEME_KEY) ?? themeOf(system.matches)) === "dark");
  system.addEventListener("change", follow);
  byId("theme").addEventListener("click", () => {
    const dark = byId("theme").ariaPressed !== "true";
    setTheme(dark);
    if (dark === system.matches) storage()?.removeItem(THEME_KEY);
    else storage()?.setItem(THEME_KEY, themeOf(dark));
  });
  follow();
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

/** A notebook's sandbox has none, nor has a browser that is told to keep nothing. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

/** @param {boolean} dark */
function themeOf(dark) {
  return dark ? "dark" : "light";
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = themeOf(dark);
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
