/** @import { Spectrogram } from "../spectrogram/spectrogram.js" */
/** @import { Boxes } from "./boxes.js" */
/** @import { Labels } from "./labels.js" */
/** @import { Box, BoxFields } from "./types.js" */
import { findElement } from "../shared/dom.js";
import { formatDuration, formatFrequency } from "../spectrogram/format.js";

const STATUS_DESCRIPTIONS = {
  accepted: "Accepted",
  contested: "Contested: it waits for a reviewer's decision.",
  overruled: "Overruled: a reviewer decided that this label is absent here. The box counts nowhere.",
};

/**
 * Connect the form for the selected boxes. A field whose values differ is blank, and is saved only if it is edited.
 * @param {HTMLElement} panel
 * @param {{ spectrogram: Spectrogram, boxes: Boxes, labels: Labels }} workspace
 */
export function connectDetails(panel, { spectrogram, boxes, labels }) {
  const { signal } = spectrogram;
  const findInput = (/** @type {string} */ name) => findElement(panel, `[name=${name}]`, HTMLInputElement);
  const unsureCheckbox = findInput("unsure");
  /** @type {Box[]} */
  let displayedBoxes = [];
  /** @type {(fields: Partial<BoxFields>, title: string) => void} */
  const changeDisplayedBoxes = (fields, title) =>
    boxes.changeBoxes(new Map(displayedBoxes.map(({ uuid }) => [uuid, fields])), title);

  const textFields = /** @type {const} */ ([
    ["call_type", "Call type"],
    ["note", "Note"],
  ]).map(([name, title]) => {
    const field = findInput(name);
    let isDirty = false;
    // Applies to the boxes that were displayed during typing, even if a click has changed the selection since.
    const saveField = () => {
      if (!isDirty) return;
      isDirty = boxes.isTyping = false;
      changeDisplayedBoxes({ [name]: field.value.trim() }, title);
    };
    field.addEventListener("input", () => (isDirty = boxes.isTyping = true), { signal });
    field.addEventListener("blur", saveField, { signal });
    field.addEventListener("keydown", ({ key }) => (key === "Enter" || key === "Escape") && field.blur(), { signal });
    addEventListener("beforeunload", saveField, { signal, capture: true });
    return { name, field, save: saveField, isTyped: () => isDirty };
  });

  function renderDetails() {
    displayedBoxes = boxes.getSelected();
    panel.hidden = !displayedBoxes.length;
    const [first] = displayedBoxes;
    if (!first) return;
    const isUniform = (/** @type {keyof Box} */ name) => displayedBoxes.every((box) => box[name] === first[name]);
    const band =
      first.low_hz === null && first.high_hz === null
        ? ""
        : [first.low_hz ?? 0, first.high_hz ?? spectrogram.viewport.nyquist_hz].map(formatFrequency).join(" – ");
    const summaryItems = [formatDuration(first.end_s - first.start_s), band, first.author];
    findElement(panel, "h2", HTMLElement).textContent =
      displayedBoxes.length > 1 ? `${displayedBoxes.length} boxes` : labels.getAppearance(first.label_id).name;
    findElement(panel, "small", HTMLElement).textContent =
      displayedBoxes.length > 1 ? "" : summaryItems.filter(Boolean).join(" · ");
    const status = isUniform("status") ? first.status : undefined;
    findElement(panel, ".box-status", HTMLElement).textContent = status ? STATUS_DESCRIPTIONS[status] : "";
    Object.assign(unsureCheckbox, { checked: !first.sure, indeterminate: !isUniform("sure") });
    for (const { name, field, isTyped } of textFields) {
      if (isTyped()) continue;
      Object.assign(field, {
        value: isUniform(name) ? first[name] : "",
        placeholder: isUniform(name) ? "" : "Various",
      });
    }
  }

  const callTypeList = findElement(panel, "datalist", HTMLElement);
  findInput("call_type").addEventListener(
    "focus",
    () => {
      const types = new Set(["song", "call", ...boxes.all.map((box) => box.call_type)]);
      callTypeList.replaceChildren(...[...types].filter(Boolean).map((type) => new Option(type)));
    },
    { signal },
  );
  unsureCheckbox.addEventListener("change", () => changeDisplayedBoxes({ sure: !unsureCheckbox.checked }, "Unsure"), {
    signal,
  });
  const deleteBoxes = () => changeDisplayedBoxes({ deleted: true }, "Delete");
  findElement(panel, "button", HTMLElement).addEventListener("click", deleteBoxes, { signal });
  findElement(panel, "fieldset", HTMLFieldSetElement).disabled = !boxes.canEdit;
  spectrogram.on("select", () => {
    for (const { save: saveField } of textFields) saveField();
    renderDetails();
  });
  boxes.on("change", renderDetails);
  renderDetails();
}
