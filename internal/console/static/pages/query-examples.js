// Queries to start from. Each works at every endpoint, on any catalog.

/** @typedef {{title: string, query: string, variables?: Record<string, unknown>}} Example */

/**
 * @param {string} packageName A package that the endpoint has, so that the examples find something.
 * @returns {[Example, ...Example[]]}
 */
export function examples(packageName) {
  return [
    {
      title: "List packages",
      query: `{
  packages(first: 10) {
    totalCount
    nodes {
      name
      displayName
      defaultChannel { name head { version } }
    }
    pageInfo { hasNextPage endCursor }
  }
}`,
    },
    {
      title: "Search",
      query: `query ($words: String) {
  packages(search: $words) {
    nodes { name catalog summary provider }
  }
}`,
      variables: { words: packageName.split("-")[0] },
    },
    {
      title: "A package's upgrade edges",
      query: `query ($name: String) {
  packages(search: $name, first: 1) {
    nodes {
      name
      channels {
        name
        entries { name replaces skips skipRange }
      }
    }
  }
}`,
      variables: { name: packageName },
    },
    {
      title: "The images to mirror",
      query: `query ($name: String) {
  bundles(package: $name, first: 1) {
    nodes {
      version
      image
      relatedImages { image }
    }
  }
}`,
      variables: { name: packageName },
    },
    {
      title: "APIs and dependencies",
      query: `query ($name: String) {
  bundles(package: $name, first: 1) {
    nodes {
      name
      installModes
      providedAPIs { group version kind }
      requiredAPIs { group version kind }
      requiredPackages { packageName versionRange }
    }
  }
}`,
      variables: { name: packageName },
    },
    {
      title: "Deprecated packages",
      query: `{
  packages(deprecated: true) {
    nodes { name catalog deprecation }
  }
}`,
    },
  ];
}

/**
 * Examples of the fields that belong to one catalog.
 * @param {string} packageName
 * @param {boolean} atAll Whether the endpoint is that of all catalogs.
 * @returns {Example[]}
 */
export function catalogExamples(packageName, atAll) {
  /** @param {string[]} lines */
  const inCatalog = (...lines) => (atAll ? ["catalogs {", "  name", ...lines.map((line) => `  ${line}`), "}"] : lines).map((line) => `  ${line}\n`).join("");
  return [
    {
      title: "What an install would get",
      query: `query ($name: String!) {\n${inCatalog("resolve(package: $name) {", "  bundle { name version image }", "  reason", "  message", "}")}}`,
      variables: { name: packageName },
    },
    { title: "Schemas in use", query: `{\n${inCatalog("schemas { name origin count rootField }")}}` },
  ];
}
