// Shows the preview of a bulk change as a modal dialog, so that the filters cannot change behind it.

/** @returns {HTMLDialogElement | null} */
const getDialog = () => document.querySelector("#preview dialog");

document.addEventListener("htmx:after:settle", ({ target }) => {
  if (target instanceof Element && target.closest("#preview")) getDialog()?.showModal();
});

document.addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.matches("#preview [data-close]")) getDialog()?.close();
});

// The dialog would cover an error notice.
for (const eventName of ["htmx:response:error", "htmx:error"]) {
  document.addEventListener(eventName, ({ target }) => {
    if (target instanceof Element && target.closest("#preview")) getDialog()?.close();
  });
}
