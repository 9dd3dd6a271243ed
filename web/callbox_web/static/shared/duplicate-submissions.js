// Prevents duplicate write requests from a double click, key auto-repeat or a repeated submission.

const SUBMITTER_SELECTOR = "[hx-post], [hx-delete], form[method=post], [data-once]";

/** @param {EventTarget | null} target */
function isSubmitButton(target) {
  const button = target instanceof Element ? target.closest("button") : null;
  return Boolean(
    button?.matches(SUBMITTER_SELECTOR) || (button?.type === "submit" && button.form?.matches(SUBMITTER_SELECTOR)),
  );
}

// After a fast response, the second click of a double click would hit the element that replaced the button.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !isSubmitButton(event.target)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

document.addEventListener("keydown", (event) => {
  const { key, repeat, target } = event;
  const isFormInput = target instanceof HTMLInputElement && target.form?.matches(SUBMITTER_SELECTOR);
  if (key === "Enter" && repeat && (isFormInput || isSubmitButton(target))) event.preventDefault();
});

/** @type {WeakMap<Element, string>} The body of each form's or button's in-flight request. */
let inFlightBodies = new WeakMap();

/** @type {(name: string, listener: (ctx: any, event: Event) => void) => void} */
function addSubmissionListener(name, listener) {
  document.addEventListener(name, (event) => {
    const { ctx } = /** @type {CustomEvent} */ (event).detail;
    if (ctx.request.method !== "GET" && ["click", "submit"].includes(ctx.sourceEvent?.type)) listener(ctx, event);
  });
}

/** @param {{ request: { method: string, body: any } }} ctx */
const serializeBody = ({ request }) => (request.method === "DELETE" ? "" : String(new URLSearchParams(request.body)));

// htmx would queue the duplicate and send it after the response. A request with a different body is still queued.
addSubmissionListener("htmx:config:request", (ctx, event) => {
  if (inFlightBodies.get(ctx.sourceElement) === serializeBody(ctx)) event.preventDefault();
});
addSubmissionListener("htmx:before:request", (ctx) => inFlightBodies.set(ctx.sourceElement, serializeBody(ctx)));
// A redirecting response keeps its indicators, and this page accepts input until the next one has loaded.
addSubmissionListener("htmx:finally:request", (ctx) => ctx.keepIndicators || inFlightBodies.delete(ctx.sourceElement));
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) inFlightBodies = new WeakMap();
});
