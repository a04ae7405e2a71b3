// The console's entry point: which path leads to which page. A page's code loads when it is first opened.

import { h } from "./dom.js";
import { setTitle, start } from "./router.js";
import { emptyState, errorState } from "./widgets.js";

/** @import { Page } from "./router.js" */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const sections = [...document.querySelectorAll("[data-section]")];

/**
 * @param {string[]} path
 * @returns {Promise<Page>}
 */
async function openPage([section = "packages", first, second, ...rest]) {
  const link = sections.find((element) => element.getAttribute("data-section") === section);
  for (const element of sections) element.ariaCurrent = element === link ? "page" : null;

  if (section === "packages" && !first) {
    return (await import("./pages/packages.js")).packagesPage();
  }
  if (section === "packages" && first && second && rest.length === 0) {
    return (await import("./pages/package.js")).packagePage(first, second);
  }
  if (section === "query" && !first) {
    return (await import("./pages/query.js")).queryPage();
  }
  if (section === "extensions" && !link) {
    return fixedPage("Extensions", emptyState("This server shows no extensions",
      ["It has no login, so it serves only catalogs. To see a cluster's extensions, run ", h("code", {}, "chandler console"), "."]));
  }
  if (section === "extensions" && !first) {
    return (await import("./pages/extensions.js")).extensionsPage();
  }
  if (section === "extensions" && first && !second) {
    return (await import("./pages/extension.js")).extensionPage(first);
  }
  return fixedPage("Not found", emptyState("There is no such page", "The link may be cut short.",
    h("a", { class: "button", href: "#/" }, "Browse the packages")));
}

/**
 * @param {string} title
 * @param {HTMLElement} element
 * @returns {Page}
 */
function fixedPage(title, element) {
  return { element, show: async () => setTitle(title) };
}

// A browser never tries a failed import again, so that takes a reload.
start(main, (path) => openPage(path).catch((error) => fixedPage("Error", errorState(error, () => location.reload()))));

document.getElementById("skip")?.addEventListener("click", () => main.focus());
addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey && search instanceof HTMLInputElement) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});
