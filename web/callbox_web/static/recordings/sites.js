// Saving one site re-renders the whole table. This restores the unsaved input of the other rows.

/** @type {Map<string, Map<string, string>>} By each row's `hx-post` URL, and then by field name. */
const unsavedValues = new Map();

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement && target.form?.matches(".site-form"))) return;
  const rowUrl = target.form.getAttribute("hx-post") ?? "";
  unsavedValues.set(rowUrl, (unsavedValues.get(rowUrl) ?? new Map()).set(target.name, target.value));
  highlightSaveButton(target.form);
});

document.addEventListener("htmx:before:swap", (event) => {
  const { ctx } = /** @type {CustomEvent} */ (event).detail;
  if (ctx.response.status < 400) unsavedValues.delete(ctx.sourceElement.getAttribute("hx-post"));
});

document.addEventListener("htmx:after:settle", () => {
  for (const form of document.querySelectorAll("form.site-form")) {
    const fields = unsavedValues.get(form.getAttribute("hx-post") ?? "");
    if (!fields) continue;
    for (const input of form.querySelectorAll("input")) input.value = fields.get(input.name) ?? input.value;
    highlightSaveButton(form);
  }
});

/** @param {Element} form */
function highlightSaveButton(form) {
  form.querySelector("button")?.classList.add("primary");
}
