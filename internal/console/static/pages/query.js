// The query pane. The address holds the query that was last run, so a link to it runs it again.

import { endpoint, query } from "../api.js";
import { fill, h } from "../dom.js";
import { go, here, setTitle } from "../router.js";
import { copyButton, field, load, messageOf, notice, panel, select, shellWord } from "../widgets.js";
import { catalogExamples, examples } from "./query-examples.js";
import { runQuery } from "./query-result.js";
import { schemaBrowser } from "./query-schema.js";

/** @import { Page } from "../router.js" */
/** @import { Example } from "./query-examples.js" */

/** @returns {Page} */
export function queryPage() {
  const code = { class: "editor", spellcheck: "false", autocapitalize: "off", autocomplete: "off", wrap: "off" };
  const editor = h("textarea", { ...code, name: "query", rows: 16 });
  const variables = h("textarea", { ...code, name: "variables", rows: 2, placeholder: "{}" });
  const menus = h("div", { class: "form" });
  const result = h("div", { class: "result" });
  const schema = h("div", { class: "schema" });
  /** @type {string | undefined} */
  let catalog;
  /** What the editors were last filled from, and what the result is of. Browsing the schema changes neither. */
  const last = { edited: "", ran: "" };

  /** @param {import("../router.js").Params} [changes] */
  function run(changes) {
    last.edited = last.ran = "";
    go(here({ query: editor.value, variables: variables.value.trim(), ...changes }));
  }

  const form = h("div", { class: "panel" }, menus, field("Query", editor), field("Variables, as JSON", variables),
    h("div", { class: "actions" },
      h("button", { class: "button primary", type: "button", onclick: () => run() }, "Run"),
      h("span", { class: "hint" }, h("kbd", {}, "Ctrl"), " ", h("kbd", {}, "Enter")),
      copyButton("Copy as curl", () => `curl -sS ${shellWord(endpoint(catalog))} --json ${shellWord(requestBody(editor.value, variables.value))}`)));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      run();
    }
  });

  /** @param {{line: number, column: number}} location */
  function point({ line, column }) {
    const start = editor.value.split("\n").slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, column - 1);
    editor.focus();
    editor.setSelectionRange(start, start + (/^\w+/.exec(editor.value.slice(start))?.[0].length ?? 1));
  }

  /** @type {Page["show"]} */
  async function show(params, signal) {
    setTitle("Query");
    catalog = params.get("catalog") || undefined;
    const [text, values] = [params.get("query") || examples("")[0].query, params.get("variables") ?? ""];
    const body = requestBody(text, values);
    if (last.edited !== body) [editor.value, variables.value, last.edited] = [text, values, body];

    const url = endpoint(catalog);
    const answer = async () => {
      last.ran = "";
      const content = variablesProblem(values) ?? await runQuery(url, body, signal, point);
      if (!signal.aborted) last.ran = url + body;
      return content;
    };
    await Promise.all([
      last.ran !== url + body && load(result, signal, answer),
      load(schema, signal, async () => {
        const controls = await menusFor(catalog, text, run, signal);
        signal.throwIfAborted();
        fill(menus, controls);
        return schemaBrowser(catalog, params.get("type") || "Query", signal);
      }),
    ]);
  }

  const element = h("div", {},
    h("div", { class: "page-head" }, h("h1", {}, "Query"), h("p", { class: "total" }, "Ask the catalogs in GraphQL")),
    h("div", { class: "workbench" }, form, panel("Result", result), panel("Schema", schema)));
  return { element, show };
}

/**
 * The variables go as they were typed, so that no number is rounded.
 * @param {string} text
 * @param {string} variables
 */
function requestBody(text, variables) {
  return `{"query": ${JSON.stringify(text)}${variables.trim() ? `, "variables": ${variables.trim()}` : ""}}`;
}

/** @param {string} variables */
function variablesProblem(variables) {
  try {
    JSON.parse(variables.trim() || "{}");
    return undefined;
  } catch (error) {
    return notice("bad", "The variables are not JSON", messageOf(error));
  }
}

/**
 * @param {string | undefined} catalog
 * @param {string} text The query that is shown.
 * @param {(changes: import("../router.js").Params) => void} run
 * @param {AbortSignal} signal
 */
async function menusFor(catalog, text, run, signal) {
  /** @type {{catalogs: {name: string, packages: {nodes: {name: string}[]}}[]}} */
  const { catalogs } = await query("query Endpoints { catalogs { name packages(first: 1) { nodes { name } } } }", {}, signal);
  const sample = catalogs.filter(({ name }) => !catalog || name === catalog).flatMap(({ packages }) => packages.nodes)[0]?.name ?? "my-operator";
  const offered = [...examples(sample), ...catalogExamples(sample, !catalog)];

  /** @type {(labels: string[]) => [string, string][]} */
  const options = (labels) => labels.map((label) => [label, label]);
  /** @param {Example | undefined} example */
  const open = (example) => example && run({ query: example.query, variables: JSON.stringify(example.variables) });
  return [
    field("Endpoint", select("catalog", [["", "All catalogs"], ...options(catalogs.map(({ name }) => name))], catalog ?? "", (name) => run({ catalog: name, type: "" }))),
    field("Examples", select("example", [["", "Choose one"], ...options(offered.map(({ title }) => title))],
      offered.find((example) => example.query === text)?.title ?? "", (title) => open(offered.find((example) => example.title === title)))),
  ];
}
