// What the package page asks the server.

import { query } from "../api.js";
import { parseVersion } from "../version.js";

/** @import { Entry } from "../graph.js" */

/** @typedef {{name: string, deprecation: string | null, head: {name: string} | null, entries: Entry[]}} Channel */
/** @typedef {{name: string, version: string | null, deprecation: string | null}} Bundle */
/** @typedef {{group: string, version: string, kind: string}} API */

/**
 * @typedef {object} Package
 * @property {string} name
 * @property {string} catalog
 * @property {string | null} displayName
 * @property {string | null} summary
 * @property {string | null} description
 * @property {string | null} provider
 * @property {string | null} iconURL
 * @property {string | null} deprecation
 * @property {string[]} categories
 * @property {string[]} problems
 * @property {{name: string} | null} defaultChannel
 * @property {Channel[]} channels
 * @property {Bundle[]} bundles Newest first.
 */

/**
 * A channel's entry with its bundle. The label is the version, or the name where that does not tell it apart.
 * @typedef {Entry & Bundle & {label: string, missing: boolean}} Row
 */

/**
 * @typedef {object} Details
 * @property {string} name
 * @property {string | null} image
 * @property {string[]} installModes
 * @property {API[]} providedAPIs
 * @property {API[]} requiredAPIs
 * @property {{packageName: string, versionRange: string}[]} requiredPackages
 * @property {{image: string}[]} relatedImages
 * @property {{crds: unknown, links: unknown, capabilities: unknown, minKubeVersion: unknown}[]} metadata As its authors wrote it.
 */

/** @typedef {{bundle: {name: string} | null, message: string | null, path: {name: string}[]}} Resolution */

/**
 * Returns the package, if the catalog has it, and the names of the other catalogs that do.
 * @param {string} catalog
 * @param {string} name
 * @param {AbortSignal} signal
 */
export async function fetchPackage(catalog, name, signal) {
  /** @type {{catalog: {package: Package | null} | null, catalogs: {name: string, package: object | null}[]}} */
  const data = await query(`query Package($catalog: String!, $name: String!) {
    catalogs { name package(name: $name) { name } }
    catalog(name: $catalog) { package(name: $name) {
      name catalog displayName summary description provider iconURL deprecation categories problems
      defaultChannel { name }
      channels { name deprecation head { name } entries { name replaces skips skipRange } }
      bundles { name version deprecation }
    } }
  }`, { catalog, name }, signal);
  const pkg = data.catalog?.package;
  pkg?.channels.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })); // So 3.9 comes before 3.10.
  return { pkg, elsewhere: data.catalogs.filter((c) => c.package && c.name !== catalog).map((c) => c.name) };
}

/**
 * What an extension on this channel gets: on a new install, or as an upgrade from a row.
 * @param {Package} pkg
 * @param {Channel} channel
 * @param {Row | undefined} from
 * @param {AbortSignal} signal
 */
export async function fetchResolution(pkg, channel, from, signal) {
  /** @type {{catalog: {resolve: Resolution} | null}} */
  const data = await query(`query Resolve($catalog: String!, $name: String!, $channel: String!, $installed: InstalledBundle) {
    catalog(name: $catalog) { resolve(package: $name, channels: [$channel], installed: $installed) { bundle { name } message path { name } } }
  }`, { catalog: pkg.catalog, name: pkg.name, channel: channel.name, installed: from && { name: from.name, version: from.version ?? "" } }, signal);
  return data.catalog?.resolve;
}

/**
 * @param {Package} pkg
 * @param {Row} row
 * @param {AbortSignal} signal
 */
export async function fetchDetails(pkg, row, signal) {
  /** @type {{catalog: {package: {bundles: Details[]} | null} | null}} */
  const data = await query(`query Bundle($catalog: String!, $name: String!, $version: String) {
    catalog(name: $catalog) { package(name: $name) { bundles(version: $version) {
      name image installModes relatedImages { image }
      providedAPIs { group version kind }
      requiredAPIs { group version kind }
      requiredPackages { packageName versionRange }
      metadata: properties(type: "olm.csv.metadata") {
        crds: value(path: "/crdDescriptions/owned")
        links: value(path: "/links")
        capabilities: value(path: "/annotations/capabilities")
        minKubeVersion: value(path: "/minKubeVersion")
      }
    } } }
  }`, { catalog: pkg.catalog, name: pkg.name, version: parseVersion(row.version) && row.version }, signal);
  return data.catalog?.package?.bundles.find(({ name }) => name === row.name);
}

/**
 * A channel's rows, newest first, and then those whose bundle the catalog lacks.
 * @param {Package} pkg
 * @param {Channel} channel
 * @returns {Row[]}
 */
export function rowsOf(pkg, channel) {
  const entries = new Map(channel.entries.map((entry) => [entry.name, entry]));
  const rows = pkg.bundles.flatMap((bundle) => {
    const entry = entries.get(bundle.name);
    entries.delete(bundle.name);
    return entry ? { ...entry, ...bundle, missing: false } : [];
  });
  rows.push(...[...entries.values()].map((entry) => ({ ...entry, version: null, deprecation: null, missing: true })));
  return rows.map((row) => {
    const shared = rows.some((other) => other !== row && other.version === row.version);
    return { ...row, label: (!shared && row.version) || row.name };
  });
}

/**
 * Reads a list of objects out of free-form JSON, and keeps only their texts.
 * @param {unknown} value
 * @returns {Record<string, string | undefined>[]}
 */
export function textRecords(value) {
  return (Array.isArray(value) ? value : []).map((item) =>
    Object.fromEntries(Object.entries(item ?? {}).flatMap(([key, text]) => (typeof text === "string" ? [[key, text]] : []))));
}
