import { api } from "../shared/api.js";
import { createElement, findElement } from "../shared/dom.js";
import { notify } from "../shared/notices.js";
import { getErrorMessage } from "../shared/text-format.js";

const dialog = findElement(document, "#merge", HTMLDialogElement);
const targetField = findElement(dialog, "[name=into]", HTMLInputElement);
const errorNotice = findElement(dialog, ".notice", HTMLElement);
const reloadTable = () => findElement(document, "#label-table", HTMLElement).dispatchEvent(new Event("labels-changed"));
const findRow = (/** @type {Element} */ element) =>
  /** @type {HTMLElement | null} */ (element.closest("[data-label-id]"));

let pendingSave = Promise.resolve();

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement || target instanceof HTMLSelectElement)) return;
  const row = findRow(target);
  if (row) pendingSave = saveField(row, target);
});

/** @type {(row: HTMLElement, target: HTMLInputElement | HTMLSelectElement) => Promise<void>} */
async function saveField(row, target) {
  try {
    const label = await api("PATCH", `/labels/${row.dataset.labelId}`, { [target.name]: target.value });
    if (target.name === "name") renameControls(row, label.name);
    if (target instanceof HTMLInputElement) target.value = target.defaultValue = label[target.name];
    // The server may have removed this shortcut from another label.
    else reloadTable();
    notify(`“${label.name}” is saved.`, "success");
  } catch (error) {
    if (target instanceof HTMLInputElement) target.value = target.defaultValue;
    else reloadTable();
    notify(`Not saved. ${getErrorMessage(error)}`);
  }
}

/** @type {(row: HTMLElement, name: string) => void} Update the accessible names. A reload would lose the focus. */
function renameControls(row, name) {
  const oldName = findElement(row, "[name=name]", HTMLInputElement).defaultValue;
  for (const control of row.querySelectorAll("[aria-label]:not([data-separate])")) {
    control.ariaLabel = control.ariaLabel?.slice(0, -oldName.length) + name;
  }
}

/** @param {HTMLElement} row Suggest the other labels by their current names, which a rename may have changed. */
async function openMergeDialog(row) {
  await pendingSave;
  /** @type {{ items: { id: number, name: string }[] }} */
  const { items } = await api("GET", location.pathname);
  const targets = items.filter(({ id }) => String(id) !== row.dataset.labelId);
  targetField.list?.replaceChildren(...targets.map(({ name }) => createElement("option", { value: name })));
  findElement(dialog, "h2", HTMLElement).textContent =
    `Merge “${findElement(row, "[name=name]", HTMLInputElement).value}”`;
  dialog.dataset.merging = row.dataset.labelId;
  [targetField.value, errorNotice.hidden] = ["", true];
  dialog.showModal();
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement)) return;
  const row = findRow(target);
  if (target.dataset.separate) {
    api("POST", `/labels/${target.dataset.separate}/separate`).then(reloadTable, (error) =>
      notify(getErrorMessage(error)),
    );
  } else if (row && "remove" in target.dataset) {
    removeLabel(row).catch((error) => notify(getErrorMessage(error)));
  } else if (row && "merge" in target.dataset) {
    openMergeDialog(row).catch((error) => notify(getErrorMessage(error)));
  } else if (target.dataset.action === "cancel") dialog.close();
});

async function removeLabel(/** @type {HTMLElement} */ row) {
  await api("DELETE", `/labels/${row.dataset.labelId}`);
  notify(
    `“${findElement(row, "[name=name]", HTMLInputElement).value}” is removed. Add it again to bring it back.`,
    "success",
  );
  reloadTable();
}

dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    await api("POST", `/labels/${dialog.dataset.merging}/merge`, { into: targetField.value });
    dialog.close();
    reloadTable();
  } catch (error) {
    Object.assign(errorNotice, { hidden: false, textContent: getErrorMessage(error) });
  }
});
