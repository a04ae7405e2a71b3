// The grid of packages, with search and filters.

import { query } from "../api.js";
import { arrowKeys, fill, h } from "../dom.js";
import { go, here, href, setTitle } from "../router.js";
import { badge, checkbox, count, emptyState, field, load, packageIcon, select } from "../widgets.js";

/** @import { Page } from "../router.js" */

/**
 * @typedef {object} Card
 * @property {string} name
 * @property {string} catalog
 * @property {string | null} displayName
 * @property {string | null} summary
 * @property {string | null} provider
 * @property {string | null} iconURL
 * @property {string | null} deprecation
 * @property {{head: {version: string | null} | null} | null} defaultChannel
 */

/**
 * @typedef {object} Listing
 * @property {{totalCount: number, nodes: Card[]}} page
 * @property {{nodes: {categories: string[], provider: string | null}[]}} facets
 */

const pageSize = 48;
const typingPause = 150;
const filterNames = ["q", "catalog", "category", "provider", "api", "deprecated"];

// The facets leave out the two filters that they count, so that the other values stay on offer.
const listing = `
  page: packages(search: $search, providesAPI: $api, deprecated: $deprecated, category: $category, provider: $provider, first: $first) {
    totalCount
    nodes { name catalog displayName summary provider iconURL deprecation defaultChannel { head { version } } }
  }
  facets: packages(search: $search, providesAPI: $api, deprecated: $deprecated, first: 100000) { nodes { categories provider } }`;
const variables = "$search: String, $api: APIFilter, $deprecated: Boolean, $category: String, $provider: String, $first: Int";
const inAll = `query Packages(${variables}) { catalogs { name } ${listing} }`;
const inOne = `query Packages($catalog: String!, ${variables}) { catalogs { name } catalog(name: $catalog) { ${listing} } }`;

/** @returns {Page} */
export function packagesPage() {
  const search = searchBox();
  const total = h("p", { class: "total", role: "status" });
  const filters = h("div", { class: "filter-list" });
  const results = h("div", { class: "results" });
  const drawer = h("details", { class: "filters", open: matchMedia("(min-width: 801px)").matches }, h("summary", {}, "Filters"), filters);
  const element = h("div", {},
    h("div", { class: "page-head" }, h("h1", {}, "Packages"), total, h("div", { class: "search", role: "search" }, search, h("kbd", { "aria-hidden": "true" }, "/"))),
    h("div", { class: "browse" }, drawer, results));
  search.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown") {
      event.preventDefault();
      results.querySelector("a")?.focus();
    }
  });

  /** @type {Page["show"]} */
  const show = (params, signal) => load(results, signal, async () => {
    setTitle(params.get("q") ?? "Packages");
    if (!search.dataset.typing) search.value = params.get("q") ?? "";
    const { catalogs, found } = await fetchListing(params, signal);
    signal.throwIfAborted();
    total.textContent = count(found?.page.totalCount ?? 0, "package");
    drawer.hidden = catalogs.length === 0;
    fill(filters, filterControls(params, catalogs, found?.facets.nodes ?? []));
    return [activeFilters(params), found?.page.totalCount ? grid(found.page, catalogs.length > 1) : nothingFound(params, catalogs)];
  });
  return { element, show };
}

/** A search makes one history entry, however many keys it takes. */
function searchBox() {
  const input = h("input", {
    type: "search", name: "q", "data-key": "q", placeholder: "Search names, keywords and summaries", "aria-label": "Search packages",
    autocomplete: "off", spellcheck: "false",
  });
  let timer = 0;
  let lastAddress = "";
  input.addEventListener("input", () => {
    clearTimeout(timer);
    input.dataset.typing = "true";
    const typedAt = location.hash.split("?")[0];
    timer = setTimeout(() => {
      delete input.dataset.typing;
      if (location.hash.split("?")[0] !== typedAt) return;
      const replace = location.hash === lastAddress;
      lastAddress = filtered({ q: input.value });
      go(lastAddress, { replace });
    }, typingPause);
  });
  return input;
}

/** @param {import("../router.js").Params} changes */
function filtered(changes) {
  return here({ ...changes, show: "" });
}

/**
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
async function fetchListing(params, signal) {
  const param = (/** @type {string} */ name) => params.get(name) || undefined;
  const [kind, ...group] = param("api")?.split(".") ?? [];
  /** @type {{catalogs: {name: string}[]} & (Listing | {catalog: Listing | null})} */
  const data = await query(param("catalog") ? inOne : inAll, {
    catalog: param("catalog"),
    search: param("q"),
    category: param("category"),
    provider: param("provider"),
    api: kind ? { kind, group: group.join(".") || undefined } : undefined,
    deprecated: param("deprecated") === "hide" ? false : undefined,
    first: Math.min(Math.max(parseInt(param("show") ?? "") || 0, pageSize), 100_000),
  }, signal);
  return { catalogs: data.catalogs.map(({ name }) => name), found: "catalog" in data ? data.catalog : data };
}

/**
 * @param {URLSearchParams} params
 * @param {string[]} catalogs
 * @param {Listing["facets"]["nodes"]} packages
 */
function filterControls(params, catalogs, packages) {
  const category = params.get("category")?.toLowerCase() ?? "";
  const provider = params.get("provider")?.toLowerCase() ?? "";
  const ofProvider = packages.filter((p) => !provider || p.provider?.toLowerCase() === provider);
  const inCategory = packages.filter((p) => !category || p.categories.some((c) => c.toLowerCase() === category));
  const categories = tally(ofProvider.flatMap((p) => p.categories), params.get("category"));
  const providers = tally(inCategory.flatMap((p) => p.provider ?? []), params.get("provider"));

  /** @type {(name: string, options: [string, string][], selected: string) => HTMLElement} */
  const menu = (name, options, selected) => select(name, [["", "All"], ...options], selected, (value) => go(filtered({ [name]: value })));
  /** @type {(value: string, n: number) => HTMLElement} */
  const categoryLink = (value, n) => h("li", {},
    h("a", { href: filtered({ category: value }), "data-key": `category ${value}`, "aria-current": value.toLowerCase() === category && "true" },
      h("span", {}, value || "All"), h("span", { class: "number" }, String(n))));
  return [
    catalogs.length > 1 && field("Catalog", menu("catalog", catalogs.map((name) => [name, name]), params.get("catalog") ?? "")),
    field("Provider", menu("provider", providers.map(({ value, n }) => [value, `${value} (${n})`]),
      providers.find(({ value }) => value.toLowerCase() === provider)?.value ?? "")),
    h("nav", { class: "field", "aria-label": "Categories" }, h("span", {}, "Category"),
      arrowKeys(h("ul", { class: "categories" }, categoryLink("", ofProvider.length), categories.map(({ value, n }) => categoryLink(value, n))))),
    checkbox("deprecated", "Hide deprecated", params.get("deprecated") === "hide", (hide) => go(filtered({ deprecated: hide ? "hide" : "" }))),
  ];
}

/**
 * Counts values in any letter case, as the server matches them.
 * @param {string[]} values
 * @param {string | null} chosen It is listed even if nothing has it.
 */
function tally(values, chosen) {
  /** @type {Map<string, {value: string, n: number}>} */
  const counts = new Map();
  for (const value of values) {
    const known = counts.get(value.toLowerCase()) ?? { value, n: 0 };
    counts.set(value.toLowerCase(), { ...known, n: known.n + 1 });
  }
  if (chosen && !counts.has(chosen.toLowerCase())) counts.set(chosen.toLowerCase(), { value: chosen, n: 0 });
  return [...counts.values()].sort((a, b) => a.value.localeCompare(b.value));
}

/** @param {URLSearchParams} params */
function activeFilters(params) {
  const chips = Object.entries({ catalog: "Catalog", provider: "Provider", category: "Category", api: "Provides", deprecated: "Deprecated" })
    .filter(([name]) => params.get(name))
    .map(([name, label]) => h("a", { class: "chip removable", href: filtered({ [name]: "" }), title: "Remove this filter" }, `${label}: ${params.get(name)}`));
  return chips.length > 0 && h("div", { class: "chips" }, chips);
}

/**
 * @param {Listing["page"]} page
 * @param {boolean} nameCatalogs
 */
function grid({ nodes, totalCount }, nameCatalogs) {
  const more = () => go(here({ show: String(nodes.length + 2 * pageSize) }), { replace: true });
  return h("div", {},
    arrowKeys(h("ul", { class: "grid" }, nodes.map((pkg) => h("li", {}, card(pkg, nameCatalogs))))),
    nodes.length < totalCount && h("p", { class: "more" },
      `${nodes.length} of ${totalCount}`, h("button", { class: "button", type: "button", "data-key": "more", onclick: more }, "Show more")));
}

/**
 * @param {Card} pkg
 * @param {boolean} nameCatalog
 */
function card(pkg, nameCatalog) {
  const address = href(["packages", pkg.catalog, pkg.name]);
  return h("a", { class: "card", href: address, "data-key": address },
    h("div", { class: "card-head" }, packageIcon(pkg), h("div", {}, h("h2", {}, pkg.displayName ?? pkg.name), h("p", {}, pkg.provider))),
    h("p", { class: "summary" }, pkg.summary),
    (pkg.deprecation || nameCatalog) && h("div", { class: "chips" }, nameCatalog && badge("plain", pkg.catalog), pkg.deprecation && badge("warn", "Deprecated")),
    h("div", { class: "card-foot" }, h("span", {}, pkg.name), h("span", {}, pkg.defaultChannel?.head?.version)));
}

/**
 * @param {URLSearchParams} params
 * @param {string[]} catalogs
 */
function nothingFound(params, catalogs) {
  if (catalogs.length === 0) {
    return emptyState("No catalog is being served", ["Add one with ", h("code", {}, "chandler catalog add NAME IMAGE"), ". If you just did, it may still be loading."]);
  }
  if (!filterNames.some((name) => params.get(name))) {
    return emptyState("There are no packages", ["The catalogs may hold objects of other schemas, which a ", h("a", { href: "#/query" }, "query"), " can show."]);
  }
  return emptyState("No package matches", "Every word must occur in a package's name, keywords or summary. Try fewer words or filters.",
    h("a", { class: "button", href: "#/" }, "Show all packages"));
}
