// Leads from a finding to the table that has its evidence, and marks the rows that it names.
import { closestTo } from "./dom.js";

/** @param {(section: Element) => void} goTo */
export function connectFindings(goTo) {
  document.getElementById("findings")?.addEventListener("click", (event) => {
    const asked = closestTo(event, "[data-evidence]")?.dataset;
    const section = asked && document.getElementById(asked.evidence ?? "");
    if (!asked || !section) return;
    for (const row of document.querySelectorAll(".evidence")) row.classList.remove("evidence");
    const place = asked.where?.match(/\(([^()]+)\)(?: > \S+)?$/)?.[1];
    const name = asked.step ? `step ${asked.step}` : place;
    for (const row of section.querySelectorAll("tbody tr")) {
      const words = [...row.children].map((cell) => cell.textContent).join(" ");
      if (name && `${words} `.replace(/[(),]/g, " ").includes(`${name} `))
        row.classList.add("evidence");
    }
    goTo(section);
  });
}
