// Hooks on every htmx request: idempotent retries, notices, and resetting a form after an error response.
import { fetchIdempotently, isGatewayError } from "./idempotency.js";
import { notify, showNotice } from "./notices.js";
import { trackRequest } from "./stale-errors.js";

const SLOW_REQUEST_MS = 10_000;
const USER_EVENTS = ["click", "submit", "change"];

/** @type {(name: string, listener: (ctx: any) => void) => void} */
function addContextListener(name, listener) {
  document.addEventListener(name, (event) => {
    const { ctx } = /** @type {CustomEvent} */ (event).detail;
    if (ctx) listener(ctx);
  });
}

/** @param {any} ctx */
const isUserWrite = (ctx) => ctx.request.method !== "GET" && USER_EVENTS.includes(ctx.sourceEvent?.type);

/** @type {typeof fetch} Without this, htmx would swap a proxy's error page into the document. */
async function fetchWithoutGatewayErrors(url, init) {
  const response = await fetch(url, init);
  if (isGatewayError(response)) throw new TypeError(`No response to GET ${url}.`);
  return response;
}

// `data-confirm-field` names the field whose value replaces `{value}` in `hx-confirm`.
addContextListener("htmx:config:request", (ctx) => {
  const field = ctx.sourceElement.dataset.confirmField;
  if (field) ctx.confirm = ctx.confirm.replace(/(.*)\{value\}/s, `$1${ctx.request.body.get(field)}`);
});

addContextListener("htmx:before:request", (ctx) => {
  const { method, action } = ctx.request;
  const sendRequest = method === "GET" ? fetchWithoutGatewayErrors : fetchIdempotently;
  // This runs before the swap, which may detach the element whose events would bubble to the document.
  ctx.fetch = async (/** @type {string} */ url, /** @type {any} */ init) => {
    const reportOutcome = trackRequest(method, action, isUserWrite(ctx));
    /** @type {Element | undefined} */
    let slowNotice;
    const timer = setTimeout(() => {
      if (isUserWrite(ctx))
        slowNotice = showNotice("Still waiting for the server. There is no need to repeat that.", "");
    }, SLOW_REQUEST_MS);
    try {
      const response = await sendRequest(url, init);
      reportOutcome(response.ok);
      if (!response.ok) removeEnclosingPreview(ctx.sourceElement, response.status);
      return response;
    } finally {
      clearTimeout(timer);
      slowNotice?.remove();
    }
  };
});

// An error response includes its own notice. This handles a request that got no response.
addContextListener("htmx:error", (ctx) => {
  if (ctx.response || ctx.request?.method === "GET") return;
  notify("The server did not answer, so that may or may not be saved. Try again: it will not be applied twice.");
});

// Reset a control that saves on change to its stored value if the request was cancelled or rejected.
addContextListener("htmx:finally:request", ({ sourceElement, response }) => {
  if (sourceElement.matches("form[data-reset-unless-saved]") && !response?.raw.ok) sourceElement.reset();
});

// `data-preview` selects the `.preview-slot` that holds a form's preview, which is valid only for the values sent.
for (const type of ["input", "submit"]) {
  document.addEventListener(type, ({ target }) => {
    const form = target instanceof Element ? target.closest("form") : null;
    if (form?.dataset.preview) document.querySelector(form.dataset.preview)?.replaceChildren();
  });
}

/**
 * Remove a preview whose confirmation was rejected. After a 5xx or 401 `status` it stays, to allow a retry.
 * @param {Element} element
 * @param {number} status
 */
function removeEnclosingPreview(element, status) {
  const slot = status < 500 && status !== 401 ? element.closest(".preview-slot") : null;
  if (slot) element.addEventListener("htmx:finally:request", () => slot.replaceChildren(), { once: true });
}
