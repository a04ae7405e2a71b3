// Semantic versions, and the ranges that catalogs write in a skipRange. They serve only to draw edges:
// the server says what an extension would upgrade to.

/** @typedef {{core: number[], pre: string[]}} Version */

/**
 * @param {string | null | undefined} text
 * @returns {Version | undefined}
 */
export function parseVersion(text) {
  const match = /^(\d+)\.(\d+)\.(\d+)(?:-([\dA-Za-z.-]+))?(?:\+[\dA-Za-z.-]+)?$/.exec(text ?? "");
  return match ? { core: match.slice(1, 4).map(Number), pre: match[4]?.split(".") ?? [] } : undefined;
}

/**
 * @param {Version} a
 * @param {Version} b
 */
function compare(a, b) {
  const core = a.core.map((n, i) => n - (b.core[i] ?? 0)).find(Boolean);
  if (core) return core;
  if (a.pre.length === 0 || b.pre.length === 0) return b.pre.length - a.pre.length;
  return a.pre.slice(0, b.pre.length).map((id, i) => compareIdentifiers(id, b.pre[i] ?? "")).find(Boolean) ?? a.pre.length - b.pre.length;
}

/**
 * @param {string} a
 * @param {string} b
 */
function compareIdentifiers(a, b) {
  const [aIsNumber, bIsNumber] = [/^\d+$/.test(a), /^\d+$/.test(b)];
  if (aIsNumber !== bIsNumber) return aIsNumber ? -1 : 1;
  return (aIsNumber ? a.length - b.length : 0) || Number(a > b) - Number(a < b);
}

/**
 * Reads a range such as ">=1.2.x <2.0.0 || 3.0.0". One that does not parse holds nothing.
 * @param {string} text
 * @returns {(version: Version) => boolean}
 */
export function parseRange(text) {
  const alternatives = text.split("||").map((part) => part.trim().replace(/([<>=])\s+/g, "$1").split(/\s+/).map(parseComparison));
  if (alternatives.flat().includes(undefined)) return () => false;
  return (version) => alternatives.some((comparisons) => comparisons.every((holds) => holds?.(version)));
}

/**
 * @param {string} text
 * @returns {((version: Version) => boolean) | undefined}
 */
function parseComparison(text) {
  const [, operator = "", operand = ""] = /^(\D*)(.*)$/.exec(text) ?? [];
  // Like the library that the controller uses, this reads 1.x.x as 1.0.x and ~1.x as 1.0.0, and finds nothing in !=1.2.x.
  const [, major, minor] = /^(\d+)\.(?:(\d+)\.)?x$/.exec(operand.replace(/\.x\.x$/, ".0.x")) ?? [];
  const lowest = parseVersion(major ? `${major}.${minor ?? 0}.0` : operand);
  const known = /^([<>=!]=?)?$/.test(operator);
  if (!lowest || !(known || major)) return undefined;
  const beyond = known && major && parseVersion(minor ? `${major}.${Number(minor) + 1}.0` : `${Number(major) + 1}.0.0`);
  return (version) => {
    const below = compare(version, lowest) < 0;
    const above = beyond ? compare(version, beyond) >= 0 : compare(version, lowest) > 0;
    switch (operator) {
      case "<": return below;
      case "<=": return !above;
      case ">": return above;
      case ">=": return !below;
      case "!":
      case "!=": return !beyond && (below || above);
      default: return !below && !above;
    }
  };
}
