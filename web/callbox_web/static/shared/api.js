// The REST API client. Requests are authenticated by the browser's session cookie.
import { fetchIdempotently } from "./idempotency.js";
import { trackRequest } from "./stale-errors.js";

/** An HTTP error response. A request that gets no response rejects with a TypeError instead. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {{detail: string} & Record<string, any>} problem
   */
  constructor(status, problem) {
    super(problem.detail);
    this.status = status;
    this.problem = problem;
  }
}

/**
 * @param {string} method
 * @param {string} path Under /api/v1.
 * @param {unknown} [body] Sent as JSON.
 * @param {{signal?: AbortSignal, headers?: Record<string, string>, body?: BodyInit}} [options] `body` is sent raw.
 *   A write without `options` is applied once however often it is retried. Callers with `options` do their own retries.
 * @returns {Promise<any>} The response's JSON, or null if it has none.
 */
export async function api(method, path, body, options) {
  const headers = { ...(body !== undefined && { "Content-Type": "application/json" }), ...options?.headers };
  const init = { body: JSON.stringify(body), ...options, method, headers };
  const sendRequest = method === "GET" || options ? fetch : fetchIdempotently;
  const reportOutcome = trackRequest(method, path);
  const response = await sendRequest(`/api/v1${path}`, init).catch((error) => {
    if (error.name !== "AbortError") reportOutcome(false);
    throw error;
  });
  reportOutcome(response.ok);
  const isJson = response.status !== 204 && response.headers.get("Content-Type")?.includes("json");
  const json = isJson ? await response.json() : null;
  if (!response.ok) throw new ApiError(response.status, json ?? { detail: `The server answered ${response.status}.` });
  return json;
}

/**
 * Return the items of every page of the paginated list at `path`.
 * @param {string} path
 * @returns {Promise<any[]>}
 */
export async function fetchAllPages(path) {
  const pages = [];
  const firstPagePath = `${path}${path.includes("?") ? "&" : "?"}limit=10000`;
  for (let nextPagePath = firstPagePath; nextPagePath; ) {
    const page = await api("GET", nextPagePath);
    pages.push(page.items);
    nextPagePath = page.next ? `${firstPagePath}&cursor=${encodeURIComponent(page.next)}` : "";
  }
  return pages.flat();
}
