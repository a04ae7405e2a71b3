// The parts that several pages share.

import { onServer } from "./api.js";
import { fill, h } from "./dom.js";

/** @import { Content } from "./dom.js" */
/** @typedef {"plain" | "info" | "good" | "warn" | "bad"} Tone */

/**
 * Fills a region with what make returns. Meanwhile the region is marked busy, and shows placeholders if
 * it is empty. A failure is shown in its place, with a button to try again.
 * @param {HTMLElement} region
 * @param {AbortSignal} signal
 * @param {() => Promise<Content>} make
 */
export async function load(region, signal, make) {
  region.ariaBusy = "true";
  if (!region.hasChildNodes()) {
    fill(region, h("div", { class: "skeleton", role: "status", "aria-label": "Loading" }, h("div"), h("div"), h("div")));
  }
  const content = await make().catch((error) => errorState(error, () => load(region, signal, make)));
  if (signal.aborted) return;
  fill(region, content);
  region.ariaBusy = null;
}

/**
 * @param {string} title
 * @param {Content} text
 * @param {Content} [action]
 */
export function emptyState(title, text, action) {
  return h("div", { class: "state" }, h("h2", {}, title), h("p", {}, text), action);
}

/**
 * @param {unknown} error
 * @param {() => void} retry
 */
export function errorState(error, retry) {
  return h("div", { class: "state failed", role: "alert" },
    h("h2", {}, "This did not load"),
    h("p", {}, messageOf(error)),
    h("button", { class: "button", type: "button", onclick: retry }, "Try again"));
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * @param {Tone} tone
 * @param {string} text
 */
export function badge(tone, text) {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * @param {Tone} tone
 * @param {string} title
 * @param {Content} [text]
 */
export function notice(tone, title, text) {
  return h("div", { class: `notice ${tone}` }, h("strong", {}, title), text && h("div", {}, text));
}

/**
 * @param {string} title
 * @param {...Content} content
 */
export function panel(title, ...content) {
  return h("section", { class: "panel", "aria-label": title }, h("h2", {}, title), ...content);
}

/**
 * Terms with their values. One without a value is left out.
 * @param {Record<string, Content>} values
 */
export function facts(values) {
  return h("dl", { class: "facts" }, Object.entries(values)
    .filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value))
    .map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]));
}

/**
 * A table whose rows stack on a narrow screen.
 * @param {string[]} columns
 * @param {Content[][]} rows
 */
export function table(columns, rows) {
  return h("table", { class: "rows" },
    h("thead", {}, h("tr", {}, columns.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, i) => h("td", { "data-label": columns[i] }, cell))))));
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/**
 * @param {string} name
 * @param {[value: string, label: string][]} options
 * @param {string} selected
 * @param {(value: string) => void} changed
 */
export function select(name, options, selected, changed) {
  const element = h("select", { name, "data-key": name },
    options.map(([value, label]) => h("option", { value, selected: value === selected }, label)));
  element.addEventListener("change", () => changed(element.value));
  return element;
}

/**
 * @param {string} name
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} changed
 */
export function checkbox(name, label, checked, changed) {
  const input = h("input", { type: "checkbox", name, "data-key": name, checked });
  input.addEventListener("change", () => changed(input.checked));
  return h("label", { class: "check" }, input, h("span", {}, label));
}

/**
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  const button = h("button", { class: "button copy", type: "button", "aria-live": "polite", "data-key": label }, label);
  button.addEventListener("click", async () => {
    button.textContent = (await copy(text())) ? "Copied" : "Not allowed";
    button.focus({ preventScroll: true });
    setTimeout(() => (button.textContent = label), 1500);
  });
  return button;
}

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that came over plain HTTP has only the older way.
    const carrier = document.body.appendChild(h("textarea", { class: "offscreen" }, text));
    carrier.select();
    const copied = document.execCommand("copy");
    carrier.remove();
    return copied;
  }
}

/**
 * Text to paste somewhere else.
 * @param {string} caption
 * @param {Content} content
 */
export function snippet(caption, content) {
  const code = h("pre", { tabindex: 0 }, content);
  return h("figure", { class: "snippet" }, h("figcaption", {}, caption, copyButton("Copy", () => code.textContent ?? "")), code);
}

/**
 * A package's icon, or its initial. As an image, an SVG can run no script and load nothing.
 * @param {{name: string, displayName: string | null, iconURL: string | null}} pkg
 */
export function packageIcon({ name, displayName, iconURL }) {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
  const letter = /[\p{L}\p{N}]/u.exec(displayName ?? name)?.[0] ?? "?";
  const initial = h("span", { class: "icon initial", "aria-hidden": "true" }, letter.toUpperCase());
  initial.style.setProperty("--hue", String(hue));
  if (!iconURL) return initial;
  const image = h("img", { class: "icon", alt: "", loading: "lazy", src: onServer(iconURL) });
  image.addEventListener("error", () => image.replaceWith(initial));
  return image;
}

/**
 * A link to another site, or only its content if the address is not plainly a web or mail address.
 * @param {string} address
 * @param {Content} [content]
 */
export function outsideLink(address, content) {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !["https:", "http:", "mailto:"].includes(url.protocol)) return h("span", {}, content);
  return h("a", { href: url.href, target: "_blank", rel: "noopener noreferrer" }, content);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * Quotes text as one word for a POSIX shell.
 * @param {string} text
 */
export function shellWord(text) {
  return /^[\w./:+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
