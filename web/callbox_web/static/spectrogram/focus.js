const FIELD_SELECTOR = "select, input[type=date], input[type=search]";

/**
 * Blur the fields in `container` once a choice is complete, because no shortcut fires while one has the focus.
 * Typing and arrow keys also change a field's value, so a choice by keyboard is complete only at Enter or Escape.
 * @param {HTMLElement} container
 * @param {AbortSignal} [signal]
 */
export function releaseFocusAfterChoice(container, signal) {
  let isUsingKeyboard = false;
  const blurField = (/** @type {Event} */ { target }) => {
    if (target instanceof HTMLElement && target.matches(FIELD_SELECTOR)) target.blur();
  };
  for (const name of ["pointerdown", "focusin"]) {
    container.addEventListener(name, () => (isUsingKeyboard = false), { signal });
  }
  container.addEventListener("keydown", () => (isUsingKeyboard = true), { signal });
  container.addEventListener("keyup", (event) => ["Enter", "Escape"].includes(event.key) && blurField(event), {
    signal,
  });
  container.addEventListener("change", (event) => isUsingKeyboard || blurField(event), { signal });
}
