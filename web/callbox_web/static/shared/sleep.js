/**
 * @param {number} durationMs
 * @param {AbortSignal} [signal] Resolves the promise early when it aborts.
 */
export function sleep(durationMs, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, durationMs);
    signal?.addEventListener("abort", resolve);
  });
}
