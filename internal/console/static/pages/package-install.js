// The form that makes a ClusterExtension to copy.

import { fill, h } from "../dom.js";
import { manifest, modes, namespaceFor, objection } from "../manifest.js";
import { go, here } from "../router.js";
import { checkbox, field, notice, select, snippet } from "../widgets.js";

/** @import { Channel, Details, Package, Row } from "./package-data.js" */
/** @import { Content } from "../dom.js" */

const modeLabels = { AllNamespaces: "All namespaces", OwnNamespace: "Its own namespace", SingleNamespace: "Another namespace" };

/**
 * Returns a function that makes the form for a version. What the user has entered carries over.
 * @param {Package} pkg
 * @param {boolean} ambiguous Whether another catalog has the package too.
 * @returns {(channel: Channel, rows: Row[], chosen: Row | undefined, details: Details) => Content}
 */
export function installForm(pkg, ambiguous) {
  const entered = {
    namespace: namespaceFor(pkg.name), watchNamespace: namespaceFor(pkg.name, "-watched"), mode: "", create: true, manual: false, onlyHere: ambiguous,
  };

  return (channel, rows, chosen, { installModes }) => {
    const offered = modes.filter((mode) => installModes.includes(mode));
    const currentMode = () => offered.find((mode) => mode === entered.mode) ?? offered[0];
    const output = h("div", { class: "manifest" });

    /** @param {Partial<typeof entered>} changes */
    function enter(changes) {
      Object.assign(entered, changes);
      const choices = {
        ...entered, packageName: pkg.name, channel: channel.name, mode: currentMode(),
        version: chosen?.version ?? undefined, catalog: entered.onlyHere ? pkg.catalog : undefined,
      };
      watched.hidden = choices.mode !== "SingleNamespace";
      const problem = installModes.length > 0 && offered.length === 0
        ? `This version supports only ${installModes.join(", ")}, which a ClusterExtension cannot ask for.`
        : objection(choices);
      fill(output, problem ? notice("bad", "This would not install", problem) : snippet("kubectl apply -f -", highlighted(manifest(choices))));
    }

    /** @param {"namespace" | "watchNamespace"} name */
    function textBox(name) {
      const input = h("input", {
        type: "text", name, "data-key": name, value: entered[name], autocomplete: "off", autocapitalize: "off", spellcheck: "false",
      });
      input.addEventListener("input", () => enter({ [name]: input.value.trim() }));
      return input;
    }

    const watched = field("Watched namespace", textBox("watchNamespace"));
    enter({});
    return [
      h("div", { class: "form" },
        field("Channel", select("channel", pkg.channels.map(({ name }) => [name, name]), channel.name, (name) => go(here({ channel: name, version: "" })))),
        field("Version", select("version", [["", "Newest"], ...rows.filter((row) => !row.missing).map(versionOption)], chosen?.label ?? "", (version) => go(here({ version })))),
        field("Namespace", textBox("namespace")),
        offered.length > 0 && field("Watches", select("mode", offered.map((mode) => [mode, modeLabels[mode]]), currentMode() ?? "", (mode) => enter({ mode }))),
        watched,
        checkbox("create", "Create the namespace", entered.create, (create) => enter({ create })),
        checkbox("manual", "Hold upgrades for approval", entered.manual, (manual) => enter({ manual })),
        ambiguous && checkbox("onlyHere", `Only from the catalog ${pkg.catalog}`, entered.onlyHere, (onlyHere) => enter({ onlyHere }))),
      output,
      installModes.length === 0 && h("p", { class: "hint" }, "The catalog does not list this version's install modes. If it needs a watchNamespace, the extension's status will say so."),
    ];
  };
}

/**
 * @param {Row} row
 * @returns {[string, string]}
 */
function versionOption({ label, deprecation }) {
  return [label, deprecation ? `${label} (deprecated)` : label];
}

/** @param {string} yaml */
function highlighted(yaml) {
  return yaml.split(/^( *[\w./]+:|---)/m).map((part, i) => (i % 2 ? h("span", { class: "token key" }, part) : part));
}
