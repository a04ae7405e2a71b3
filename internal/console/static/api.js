// Talks to the server that the console came from. All addresses are relative to the page.

/** How long a reply is used again, so that Back and a second click need no request. */
const freshMilliseconds = 15_000;

/** @type {Map<string, unknown>} */
const recent = new Map();

/** @param {string} [catalog] None means all catalogs. */
export function endpoint(catalog) {
  return onServer(catalog ? `catalogs/${encodeURIComponent(catalog)}/api/v1/graphql` : "graphql");
}

/** @param {string} path */
export function onServer(path) {
  return new URL(`./${path.replace(/^\/+/, "")}`, document.baseURI).href;
}

/**
 * Fetches, and says plainly when nothing answers.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {string} [body] JSON to post.
 */
export async function send(url, signal, body) {
  try {
    return await fetch(url, body === undefined ? { signal } : { signal, body, method: "POST", headers: { "Content-Type": "application/json" } });
  } catch (cause) {
    signal.throwIfAborted();
    throw new Error(`The server at ${location.host} does not answer. Is it still running?`, { cause });
  }
}

/**
 * The server's own words for a reply that is not JSON.
 * @param {Response} response
 * @returns {Promise<Error | undefined>}
 */
export async function refusal(response) {
  if (response.headers.get("Content-Type")?.includes("json")) return undefined;
  return new Error((await response.text()).trim().slice(0, 1000) || `The server answered ${response.status}.`);
}

/**
 * Runs a query on all catalogs, and fails on any error.
 * @template Data
 * @param {string} text
 * @param {Record<string, unknown>} variables
 * @param {AbortSignal} signal
 * @param {string} [catalog] Asks this catalog's own endpoint instead.
 * @returns {Promise<Data>}
 */
export async function query(text, variables, signal, catalog) {
  const body = JSON.stringify({ query: text, variables });
  const key = endpoint(catalog) + body;
  if (!recent.has(key)) {
    /** @type {{data?: Data, errors?: {message: string}[]}} */
    const reply = await readJSON(await send(endpoint(catalog), signal, body));
    if (reply.errors?.length || !reply.data) {
      throw new Error(reply.errors?.map((error) => error.message).join("\n") || "The server's reply holds no data.");
    }
    recent.set(key, reply.data);
    setTimeout(() => recent.delete(key), freshMilliseconds);
  }
  return /** @type {Data} */ (recent.get(key));
}

/**
 * @template Data
 * @param {Response} response
 * @returns {Promise<Data>}
 */
export async function readJSON(response) {
  const error = await refusal(response);
  if (error) throw error;
  return response.json();
}
