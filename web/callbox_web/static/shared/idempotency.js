// Sends a write with an Idempotency-Key, and reuses the key until the server responds, so a retry applies once.
import { notify } from "./notices.js";

const MAX_ATTEMPTS = 10;
// A faster failure means that the server is unreachable, not that a proxy or the network timed out.
const MIN_TIMEOUT_MS = 5000;

/** Return whether `response` is from a proxy, in which case Callbox may still apply the request. */
export const isGatewayError = (/** @type {Response} */ response) => [502, 504].includes(response.status);

/**
 * Like `fetch`. It rejects with a TypeError if the outcome is unknown.
 * @param {string} url
 * @param {RequestInit & {headers: Record<string, string>}} init
 */
export async function fetchIdempotently(url, init) {
  // The key is in session storage, so that resubmitting a form after a reload is also a retry.
  const storageKey = `callbox.unanswered ${init.method} ${url}`;
  const bodyHash = hashBody(init.body);
  const [pendingHash, pendingKey] = sessionStorage.getItem(storageKey)?.split(" ") ?? [];
  const isRetry = pendingHash === bodyHash;
  const key = isRetry ? pendingKey : crypto.getRandomValues(new Uint32Array(4)).join("-");
  const entry = `${bodyHash} ${key}`;
  sessionStorage.setItem(storageKey, entry);

  const response = await fetchWithRetries(url, { ...init, headers: { ...init.headers, "Idempotency-Key": key } });
  // A 5xx, or a 401 to the retry itself, leaves the outcome unknown.
  const isOutcomeKnown = response.status < 500 && response.status !== 401;
  if (isOutcomeKnown && sessionStorage.getItem(storageKey) === entry) sessionStorage.removeItem(storageKey);
  if (isRetry && response.ok && response.headers.has("Idempotent-Replayed")) {
    notify("That had been saved already, and was not applied again.", "success");
  }
  return response;
}

/**
 * Retry the request after a proxy or network timeout. The server replays the result of the first attempt.
 * @param {string} url
 * @param {RequestInit} init
 */
async function fetchWithRetries(url, init) {
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const startMs = performance.now();
    const response = await fetch(url, init).catch((error) => {
      if (attempt > 1 || init.signal?.aborted || performance.now() - startMs < MIN_TIMEOUT_MS) throw error;
    });
    if (response && !isGatewayError(response)) return response;
    if (response?.status === 502) break;
  }
  throw new TypeError(`No response to ${init.method} ${url}.`);
}

/**
 * Return a 32-bit hash, so that passwords are not stored. Form fields named `expected_*` are left out: they describe
 * the state that a preview showed, which the unanswered attempt itself may have changed.
 * @param {BodyInit | null | undefined} body
 */
function hashBody(body) {
  const serializeValue = (/** @type {FormDataEntryValue} */ value) =>
    value instanceof File ? [value.name, value.size, value.size && value.lastModified] : value;
  const fields = body instanceof FormData || body instanceof URLSearchParams ? [...body] : null;
  const values = fields
    ?.filter(([name]) => !name.startsWith("expected_"))
    .map(([name, value]) => [name, serializeValue(value)]);
  const text = JSON.stringify(values ?? String(body));
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 16777619);
  return String(hash);
}
