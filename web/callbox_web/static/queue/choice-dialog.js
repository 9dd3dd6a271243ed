import { createElement } from "../shared/dom.js";

/**
 * Show a modal dialog with a button per choice. The first has the focus, so it should be the non-destructive one.
 * @param {string} title
 * @param {string} text
 * @param {Record<string, () => void>} choices The action of each button, by its text. Cancel and Escape run none.
 */
export function showChoiceDialog(title, text, choices) {
  const dialog = createElement("dialog", { className: "question", ariaLabel: title, onclose: () => dialog.remove() });
  const buttons = Object.entries({ ...choices, Cancel() {} }).map(([name, action]) => {
    const onclick = () => {
      dialog.close();
      action();
    };
    return createElement("button", { type: "button", onclick }, name);
  });
  // The key that opened the dialog may still be down.
  dialog.onkeydown = (event) => void (event.key === "Enter" && event.repeat && event.preventDefault());
  const content = [
    createElement("h2", {}, title),
    createElement("p", {}, text),
    createElement("div", { className: "row" }, ...buttons),
  ];
  dialog.append(createElement("div", { className: "stack" }, ...content));
  document.body.append(dialog);
  dialog.showModal();
}
