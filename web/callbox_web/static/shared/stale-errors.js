// Removes an error notice once a later request has succeeded.

// The minimum time for which an error notice stays readable, even if a retry succeeds sooner.
const MIN_DISPLAY_MS = 2000;

let lastFailure = { route: "", timeMs: 0 };
let lastInputMs = 0;
for (const type of ["pointerdown", "keydown"]) {
  addEventListener(type, () => (lastInputMs = performance.now()), { capture: true });
}

/**
 * Call this when a request starts, and the result when it has ended. A success removes the error that was displayed at
 * the start if a form was submitted, or if the route is the one that failed. A write that was already queued does not.
 * @param {string} method
 * @param {string} url
 * @param {boolean} [isFormSubmission]
 * @returns {(succeeded: boolean) => void}
 */
export function trackRequest(method, url, isFormSubmission = false) {
  const route = `${method} ${url.split("?")[0].replace(/\d+/g, "")}`;
  const notice = document.querySelector("#notices .notice.error");
  const { route: failedRoute, timeMs: failedMs } = lastFailure;
  const isRetry = route === failedRoute && (method === "GET" || lastInputMs > failedMs);
  return (succeeded) => {
    if (succeeded && isFormSubmission) notice?.remove();
    else if (succeeded && isRetry) setTimeout(() => notice?.remove(), failedMs + MIN_DISPLAY_MS - performance.now());
    // A poll that fails without a notice must not replace the `lastFailure` of a write whose notice is displayed.
    else if (!succeeded && (method !== "GET" || !notice)) lastFailure = { route, timeMs: performance.now() };
  };
}
