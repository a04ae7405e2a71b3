// Shows Markdown from a catalog. markdown-it parses it, with raw HTML off, and its tokens become nodes
// here, so that only the elements below can appear.

import { h } from "./dom.js";
import markdownIt from "./third_party/markdown-it.js";
import { outsideLink } from "./widgets.js";

/** @import { Token } from "markdown-it" */

const parser = markdownIt({ html: false, linkify: true });
parser.linkify.set({ fuzzyLink: false }); // Or an API group such as cert-manager.io would become a link.

/**
 * The page's own headings take the first two levels.
 * @type {Record<string, keyof HTMLElementTagNameMap>}
 */
const tags = {
  h1: "h3", h2: "h3", h3: "h4", h4: "h5", h5: "h6", h6: "h6",
  p: "p", blockquote: "blockquote", ul: "ul", ol: "ol", li: "li", em: "em", strong: "strong", s: "s",
  table: "table", thead: "thead", tbody: "tbody", tr: "tr", th: "th", td: "td",
};

/** @param {string} text */
export function markdown(text) {
  return appendTokens(h("div", { class: "markdown" }), parser.parse(text, {}));
}

/**
 * @param {HTMLElement} root
 * @param {Token[]} tokens
 */
function appendTokens(root, tokens) {
  const open = [root];
  for (const token of tokens.filter(({ hidden }) => !hidden)) {
    const parent = open.at(-1) ?? root;
    if (token.nesting > 0) {
      open.push(parent.appendChild(container(token)));
    } else if (token.nesting < 0) {
      open.pop();
    } else if (token.type === "inline") {
      appendTokens(parent, token.children ?? []);
    } else {
      parent.append(leaf(token, parent));
    }
  }
  return root;
}

/** @param {Token} token */
function container(token) {
  if (token.type === "link_open") return outsideLink(String(token.attrGet("href")));
  return h(tags[token.tag] ?? "span", { start: token.attrGet("start") });
}

/**
 * @param {Token} token
 * @param {HTMLElement} parent
 */
function leaf(token, parent) {
  switch (token.type) {
    case "code_inline":
      return h("code", {}, token.content);
    case "code_block":
    case "fence":
      return h("pre", { tabindex: 0 }, token.content);
    case "softbreak":
      return "\n";
    case "hardbreak":
      return h("br");
    case "hr":
      return h("hr");
    case "image": {
      // Loading it would tell its host who is looking.
      const label = `[${token.content || "image"}]`;
      return parent.closest("a") ? label : outsideLink(String(token.attrGet("src")), label);
    }
    default:
      return token.content;
  }
}
