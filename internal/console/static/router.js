// Keeps the page and the URL in step. The route is in the fragment, so the console works under any
// path prefix, and a shared query never reaches a server's log.

import { fill, focusKey, focusedKey } from "./dom.js";

/**
 * A page lives for as long as the path stays the same, and is shown again when the parameters change.
 * @typedef {object} Page
 * @property {HTMLElement} element
 * @property {(params: URLSearchParams, signal: AbortSignal) => Promise<void>} show
 */

/** @typedef {Record<string, string | undefined>} Params */

/** @type {(path: string[]) => Promise<Page>} */
let open;
/** @type {HTMLElement} */
let main;
/** @type {{path: string, page: Promise<Page>} | undefined} */
let current;
let showing = new AbortController();

/** Where the user was in each history entry. @type {Map<number, {scroll: number, focus: string | undefined}>} */
const places = new Map();
let entry = 0;

/**
 * @param {HTMLElement} element
 * @param {(path: string[]) => Promise<Page>} openPage
 */
export function start(element, openPage) {
  main = element;
  open = openPage;
  history.scrollRestoration = "manual";
  addEventListener("popstate", route);
  route();
}

/**
 * @param {string[]} path
 * @param {Params} [params] Empty values are left out.
 */
export function href(path, params = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value) query.set(name, value);
  }
  return `#/${path.map(encodeURIComponent).join("/")}${query.size > 0 ? `?${query}` : ""}`;
}

/**
 * The address of this page with some parameters changed.
 * @param {Params} changes
 */
export function here(changes) {
  const { path, params } = parse();
  return href(path, { ...Object.fromEntries(params), ...changes });
}

/**
 * @param {string} address
 * @param {{replace?: boolean}} [options]
 */
export function go(address, { replace = false } = {}) {
  if (replace || address === location.hash) {
    history.replaceState(history.state, "", address);
  } else {
    history.pushState(null, "", address);
  }
  route();
}

/** @param {string} [title] */
export function setTitle(title) {
  document.title = title ? `${title} · Chandler` : "Chandler";
}

function parse() {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean).map(decode), params: new URLSearchParams(query.join("?")) };
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

async function route() {
  places.set(entry, { scroll: scrollY, focus: focusedKey() });
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  entry = history.state;
  showing.abort();
  showing = new AbortController();
  const { signal } = showing;

  const { path, params } = parse();
  if (current?.path !== href(path)) current = { path: href(path), page: open(path) };
  const page = await current.page;
  if (signal.aborted) return;
  const arriving = !page.element.isConnected;
  if (arriving) {
    fill(main, page.element);
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  await page.show(params, signal);
  const place = places.get(entry);
  if (arriving && place && !signal.aborted) {
    scrollTo(0, place.scroll);
    focusKey(place.focus);
  }
}
