/**
 * Fetch a spectrogram image or audio. On failure, throw an Error whose message can be displayed.
 * @param {string} path
 * @param {Record<string, string | number | boolean | null>} query Null values are omitted.
 * @param {AbortSignal} [signal]
 */
export async function fetchMedia(path, query = {}, signal = undefined) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value === null ? [] : [[name, String(value)]]));
  const response = await fetch(`/api/v1${path}?${new URLSearchParams(pairs)}`, { signal }).catch(() => null);
  if (!response) throw new Error("The server cannot be reached.");
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered with error ${response.status}.`);
}
