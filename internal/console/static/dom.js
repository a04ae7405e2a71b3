// Builds nodes. A string always becomes a text node or an attribute's value; nothing parses markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Content */
/** @typedef {Record<string, string | number | boolean | null | undefined | (() => void)>} Attributes */

/**
 * Makes an HTML element. A function under `onclick` and the like becomes a listener.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Content} children
 */
export function h(tag, attributes = {}, ...children) {
  return assemble(document.createElement(tag), attributes, children);
}

/**
 * Makes an SVG element.
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} [attributes]
 * @param {...Content} children
 */
export function svg(tag, attributes = {}, ...children) {
  return assemble(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
function assemble(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value);
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children. If the focus was on one with a `data-key`, it moves to its successor.
 * @param {Element} element
 * @param {...Content} children
 */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) ? focusedKey() : undefined;
  element.replaceChildren();
  for (const child of children.flat(2)) {
    if (child) element.append(child);
  }
  focusKey(key);
}

export function focusedKey() {
  return document.activeElement?.getAttribute("data-key") ?? undefined;
}

/** @param {string | undefined} key */
export function focusKey(key) {
  const element = key === undefined ? null : document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (element instanceof HTMLElement) element.focus({ preventScroll: true });
}

/**
 * Moves the focus among the links in a container with the arrow keys, Home and End.
 * @param {HTMLElement} container
 */
export function arrowKeys(container) {
  container.addEventListener("keydown", (event) => {
    const links = [...container.querySelectorAll("a")];
    const at = links.findIndex((link) => link === event.target);
    if (at < 0 || event.altKey || event.ctrlKey || event.metaKey) return;
    const top = links[0]?.getBoundingClientRect().top;
    const columns = links.filter((link) => link.getBoundingClientRect().top === top).length;
    /** @type {Record<string, number>} */
    const targets = {
      ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - columns, ArrowDown: at + columns, Home: 0, End: links.length - 1,
    };
    const next = links[targets[event.key] ?? -1];
    if (next) {
      event.preventDefault();
      next.focus();
    }
  });
  return container;
}
