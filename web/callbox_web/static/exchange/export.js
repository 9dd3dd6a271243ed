// Updates the export form's summaries and its API URL from the selected options.
import { findElement } from "../shared/dom.js";

const form = findElement(document, "#export", HTMLFormElement);
const recordFilters = findElement(form, "#among-facts", HTMLFieldSetElement);
const urlElement = findElement(form, "#address", HTMLElement);
const [route] = (urlElement.textContent ?? "").split("?");

function updateSummaries() {
  // Window label states are resolved from all labelling records, so these filters do not apply.
  recordFilters.disabled = form.querySelector("[data-by-window]:checked") !== null;
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) if (value) query.append(name, String(value));
  for (const summary of form.querySelectorAll("[data-picked]")) {
    const { length } = query.getAll(summary.getAttribute("data-picked") ?? "");
    summary.textContent = length ? `${length} chosen` : "all";
  }
  urlElement.textContent = `${location.origin}${route}?${query}`;
}

form.addEventListener("change", updateSummaries);
addEventListener("pageshow", updateSummaries);
