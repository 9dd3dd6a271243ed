// Synchronizes the page's URL with its state, so that a reload or the Back button restores that state.

/** @param {string} query Parameters that replace those of the same name in the page's URL. */
export function mergeIntoUrl(query) {
  const url = new URL(location.href);
  for (const [name, value] of new URLSearchParams(query)) url.searchParams.set(name, value);
  return url;
}

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement && "urlParameter" in target.dataset && target.validity.valid)) return;
  history.replaceState(history.state, "", mergeIntoUrl(`${new URLSearchParams({ [target.name]: target.value })}`));
});

document.addEventListener("htmx:after:swap", () => {
  const query = document.querySelector("[data-page-query]")?.getAttribute("data-page-query");
  if (query) history.replaceState(history.state, "", `?${query}`);
});
