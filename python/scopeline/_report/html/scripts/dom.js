// Names reach the page only through these, as text nodes and attribute values, never as markup.
import { inOrder } from "./format.js";

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes))
    if (value !== undefined) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {Node | string} label @param {() => void} follow */
export function linkButton(label, follow) {
  const button = element("button", { type: "button", class: "link" }, label);
  button.addEventListener("click", follow);
  return button;
}

/** A long path loses its start, which says least. @param {string} text */
export function pathStart(text) {
  return element("span", { class: "where" }, element("bdi", { dir: "ltr" }, inOrder(text)));
}

/** @param {Event} event @param {string} selector */
export function closestTo(event, selector) {
  const found = event.target instanceof Element ? event.target.closest(selector) : null;
  return found instanceof HTMLElement ? found : null;
}

/** @param {HTMLElement} group @param {(value: string) => void} choose */
export function onChoice(group, choose) {
  for (const button of group.querySelectorAll("button"))
    button.addEventListener("click", () => choose(button.value));
}

/** @param {HTMLElement} group @param {string} value */
export function showChoice(group, value) {
  for (const button of group.querySelectorAll("button"))
    button.ariaPressed = String(button.value === value);
}

/** @param {HTMLElement} target @param {Record<string, () => void>} actions by key */
export function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || event.target !== target || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    action();
  });
}

/**
 * Unlike scrollIntoView(), it never moves the page, or the notebook around the page.
 * @param {HTMLElement} scroller @param {number} top @param {number} bottom
 */
export function scrollWithin(scroller, top, bottom) {
  scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, bottom - scroller.clientHeight));
}

/** @param {number} value @param {number} least @param {number} most */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/** @param {number} percentage @param {string} [colour] a class */
export function meter(percentage, colour = "") {
  const bar = element("i", { style: `width: ${clamp(percentage, 0, 100)}%` });
  return element("span", { class: `meter ${colour}` }, bar);
}
