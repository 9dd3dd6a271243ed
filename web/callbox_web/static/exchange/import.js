// The import page: file selection, and the select elements that map a table's labels to the project's.
import { createElement, findElement } from "../shared/dom.js";

// Different tables often share a name such as "Label Track.txt".
const ONE_TIME_OPTIONS = ["recording_id", "replace"];

/** @param {FileList | null} files */
const joinNames = (files) => Array.from(files ?? [], (file) => file.name).join("\n");

// Selecting the same file again, as users do after fixing it, fires no `change` event. So the chooser is
// cleared immediately, and a hidden input holds the files. Opening the chooser and cancelling it changes nothing.
document.addEventListener("change", ({ target: chooser }) => {
  if (!(chooser instanceof HTMLInputElement && "chooser" in chooser.dataset && chooser.files?.length)) return;
  const fileInput = findElement(document, "#tables input[name=file]", HTMLInputElement);
  document.querySelector("#import > [role=status]")?.remove();
  resetOptions(joinNames(chooser.files) === joinNames(fileInput.files));
  const transfer = new DataTransfer();
  for (const file of chooser.files) transfer.items.add(file);
  fileInput.files = transfer.files;
  chooser.value = "";
  fileInput.dispatchEvent(new Event("change"));
});

/**
 * Remove the previous preview, and keep as hidden inputs only the options that apply to the new files: the label
 * mappings always, and if `hasSameNames`, which usually means corrected copies, all but `ONE_TIME_OPTIONS`.
 * @param {boolean} hasSameNames
 */
function resetOptions(hasSameNames) {
  const hiddenInputs = [];
  for (const [name, value] of new FormData(findElement(document, "#tables", HTMLFormElement))) {
    if (typeof value === "string" && (name === "read_as" || (hasSameNames && !ONE_TIME_OPTIONS.includes(name)))) {
      hiddenInputs.push(createElement("input", { type: "hidden", name, value }));
    }
  }
  findElement(document, "#preview", HTMLElement).replaceChildren(...hiddenInputs);
}

/**
 * Add the project's labels to a list that was sent with only its selected option.
 * @param {Event} event
 */
function fillLabelList({ target: list }) {
  const template = document.getElementById("label-options");
  if (!(list instanceof HTMLSelectElement && "lazy" in list.dataset && template instanceof HTMLTemplateElement)) return;
  delete list.dataset.lazy;
  const existingTexts = new Set(Array.from(list.options, (option) => option.text));
  for (const { text } of template.content.querySelectorAll("option")) {
    if (!existingTexts.has(text)) list.add(new Option(text, `${list.dataset.tableLabel}=${text}`));
  }
}

document.addEventListener("pointerdown", fillLabelList);
document.addEventListener("focusin", fillLabelList);
