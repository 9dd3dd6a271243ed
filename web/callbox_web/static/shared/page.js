// The entry point that every page loads.
import "./htmx-requests.js";
import "./duplicate-submissions.js";
import "./local-time.js";

document.addEventListener("click", ({ target }) => {
  if (target instanceof Element) target.closest("[data-dismiss]")?.closest(".notice")?.remove();
});

// `navigator.clipboard` is missing on plain HTTP, which field stations use.
document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement && "copy" in target.dataset && target.previousElementSibling)) return;
  getSelection()?.selectAllChildren(target.previousElementSibling);
  if (document.execCommand("copy")) target.textContent = "Copied";
});
