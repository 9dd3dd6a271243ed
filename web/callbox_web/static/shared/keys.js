// Keyboard shortcuts, and the help dialog that `?` opens. None fires in a text field or while a dialog is open.
import { createElement } from "./dom.js";

/**
 * @typedef {object} KeyBinding
 * @property {string | string[]} keys Such as "n", "?", "Space", "Shift+ArrowLeft" or "Ctrl+z" (Ctrl is also Cmd).
 * @property {(event: KeyboardEvent, key: string) => unknown} run Returning false passes the key to earlier bindings.
 * @property {string} [title] The text in the help dialog. Without it the binding is not listed.
 * @property {string} [group]
 * @property {boolean} [repeats] Whether auto-repeat runs it again.
 */

/** @type {Record<string, string>} */
const ARROW_SYMBOLS = { Left: "←", Right: "→", Up: "↑", Down: "↓" };
/** @type {Record<string, string>} */
const US_LAYOUT_SYMBOLS = { Minus: "-", Equal: "=" };

/** @type {KeyBinding[]} */
let bindings = [];

/**
 * Register `newBindings`. A later binding of a key takes precedence over an earlier one.
 * @param {KeyBinding[]} newBindings
 * @returns {() => void} A function that unregisters them.
 */
export function bindKeys(newBindings) {
  bindings = [...bindings, ...newBindings];
  return () => {
    bindings = bindings.filter((binding) => !newBindings.includes(binding));
  };
}

/**
 * Return the binding names that match `event`, in order of precedence. A digit matches by `event.code`, whatever Shift
 * or the layout produces. That can shadow a layout's "-" or "=", so these also match by their codes on a US keyboard.
 * @param {KeyboardEvent} event
 */
function getKeyNames(event) {
  const modifiers = `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.altKey ? "Alt+" : ""}`;
  const modifiersWithShift = `${modifiers}${event.shiftKey ? "Shift+" : ""}`;
  const key = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isSymbol = key.length === 1 && key === key.toUpperCase();
  const typedName = isSymbol ? modifiers + key : modifiersWithShift + key;
  if (event.getModifierState("AltGraph")) return [typedName];
  const digit = /^Digit(\d)$/.exec(event.code)?.[1];
  if (digit) return [modifiersWithShift + digit, typedName];
  return event.code in US_LAYOUT_SYMBOLS
    ? [typedName, modifiersWithShift + US_LAYOUT_SYMBOLS[event.code]]
    : [typedName];
}

/** @param {KeyboardEvent} event */
function isHandledByFocusedElement({ target, key }) {
  if (!(target instanceof HTMLElement)) return false;
  if (target.matches("input[type=range]")) return key.startsWith("Arrow");
  if (target.matches("a, button, summary, input[type=checkbox], input[type=radio]")) {
    // Enter and Space activate a control that was focused by Tab, but not one that was focused by a click.
    return target === tabFocusedElement && (key === "Enter" || key === " ");
  }
  return target.isContentEditable || target.matches("input, textarea, select");
}

/** @type {Element | null} */
let tabFocusedElement = null;
document.addEventListener("keyup", ({ key }) => {
  if (key === "Tab") tabFocusedElement = document.activeElement;
});
document.addEventListener("pointerdown", () => {
  tabFocusedElement = null;
});

document.addEventListener("keydown", (event) => {
  if (
    !event.key ||
    event.defaultPrevented ||
    isHandledByFocusedElement(event) ||
    document.querySelector("dialog:modal")
  )
    return;
  for (const name of getKeyNames(event)) {
    for (const binding of bindings.toReversed()) {
      if (![binding.keys].flat().includes(name)) continue;
      if ((event.repeat && !binding.repeats) || binding.run(event, name) !== false) return event.preventDefault();
    }
  }
});

export function showShortcutHelp() {
  const titledBindings = bindings.filter((binding) => binding.title);
  const sections = [...new Set(titledBindings.map((binding) => binding.group))].map((group) => {
    const rows = titledBindings
      .filter((binding) => binding.group === group)
      .flatMap(({ keys, title }) => {
        const names = [keys]
          .flat()
          .map((key) =>
            key
              .replace(/Arrow(\w+)/, (_, direction) => ARROW_SYMBOLS[direction])
              .replace(/\+\w$/, (suffix) => suffix.toUpperCase()),
          );
        const displayedNames = names.length > 3 ? [...names.slice(0, 2), "…"] : names;
        return [
          createElement("dt", {}, ...displayedNames.map((key) => createElement("kbd", {}, key))),
          createElement("dd", {}, title ?? ""),
        ];
      });
    return createElement("section", {}, createElement("h3", {}, group ?? "General"), createElement("dl", {}, ...rows));
  });
  const closeForm = createElement("form", { method: "dialog" }, createElement("button", {}, "Close"));
  const content = createElement("div", { className: "key-sheet" }, ...sections);
  const dialog = createElement(
    "dialog",
    { ariaLabel: "Keys", onclose: () => dialog.remove() },
    createElement("div", { className: "row spread" }, createElement("h2", {}, "Keys"), closeForm),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
}

bindKeys([{ keys: "?", title: "Show these keys", run: showShortcutHelp }]);
