/** @import { Labels } from "./labels.js" */
/** @import { Label } from "./types.js" */

import { api } from "../shared/api.js";
import { createElement, findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";
import { notify } from "../shared/notices.js";
import { sleep } from "../shared/sleep.js";
import { getErrorMessage } from "../shared/text-format.js";
import { normalizeForSearch, UNLABELLED } from "./labels.js";

const MAX_LISTED_LABELS = 200;

/** @param {string} colour */
export function createSwatch(colour) {
  const element = createElement("span", { className: "swatch label-swatch" });
  element.style.background = colour;
  return element;
}

/**
 * @typedef {object} LabelPanelOptions
 * @property {(label: Label | null, event: MouseEvent | KeyboardEvent) => void} onChoose
 * @property {(label: Label | null) => string} getPressedState The value of aria-pressed.
 * @property {AbortSignal} signal
 * @property {string} keyTitle
 * @property {boolean} canCreate
 * @property {boolean} [hasNoLabelRow]
 * @property {(labels: Label[]) => Label[]} [sortLabels]
 * @property {(label: Label) => string} [getHint]
 */

/**
 * Connect the list of labels, their shortcuts, and the field that searches or adds a label.
 * @param {HTMLElement} panel
 * @param {Labels} labels
 * @param {LabelPanelOptions} options
 * @returns {() => void} A function that re-renders the list.
 */
export function connectLabelPanel(panel, labels, options) {
  const { onChoose, getPressedState, signal, keyTitle, canCreate, hasNoLabelRow, sortLabels, getHint } = options;
  const searchField = findElement(panel, "input[type=search]", HTMLInputElement);
  const list = findElement(panel, ".label-list", HTMLElement);
  /** @type {{ button: HTMLButtonElement, activate: (event: MouseEvent | KeyboardEvent) => unknown }[]} */
  let rows = [];
  let activeIndex = 0;
  /** @type {string[]} The BirdNET species names that match the search text. */
  let speciesNames = [];

  /** @param {Label | null} label */
  function createLabelRow(label) {
    const { name, colour } = label ?? UNLABELLED;
    const button = createElement("button", { type: "button", ariaPressed: getPressedState(label), title: name });
    button.append(createSwatch(colour), createElement("span", { className: "label-name" }, name));
    if (label && getHint?.(label)) button.append(createElement("small", {}, getHint(label)));
    if (label?.shortcut) button.append(createElement("kbd", {}, label.shortcut));
    return { button, activate: (/** @type {MouseEvent | KeyboardEvent} */ event) => onChoose(label, event) };
  }

  /** @param {string} name */
  function createNewLabelRow(name) {
    return {
      button: createElement(
        "button",
        { type: "button" },
        createElement("span", { className: "label-name" }, `Add “${name}”`),
      ),
      activate: (/** @type {MouseEvent | KeyboardEvent} */ event) =>
        labels.create(name).then(
          (label) => onChoose(label, event),
          (error) => notify(`The label “${name}” was not added. ${getErrorMessage(error)}`),
        ),
    };
  }

  function renderList() {
    const text = searchField.value.trim();
    const matches = text ? labels.search(text) : (sortLabels?.(labels.all) ?? labels.all);
    const focusedIndex = rows.findIndex(({ button }) => button === document.activeElement);
    rows = matches.slice(0, MAX_LISTED_LABELS).map(createLabelRow);
    if (!text && hasNoLabelRow) rows.push(createLabelRow(null));
    if (text && canCreate && normalizeForSearch(matches[0]?.name ?? "") !== normalizeForSearch(text))
      rows.push(createNewLabelRow(text));
    const listedNames = new Set([text, ...matches.map(({ name }) => name)].map(normalizeForSearch));
    if (text)
      rows.push(...speciesNames.filter((name) => !listedNames.has(normalizeForSearch(name))).map(createNewLabelRow));
    activeIndex = Math.max(0, Math.min(activeIndex, rows.length - 1));
    for (const [index, { button }] of rows.entries()) button.onclick = (event) => activateRow(index, event);
    if (text) rows[activeIndex]?.button.classList.add("active");
    list.replaceChildren(...rows.map(({ button }) => button));
    if (matches.length > MAX_LISTED_LABELS)
      list.append(createElement("small", {}, `Type to find the other ${matches.length - MAX_LISTED_LABELS}.`));
    rows[focusedIndex]?.button.focus();
  }

  /** @type {(index: number, event: MouseEvent | KeyboardEvent) => void} */
  function activateRow(index, event) {
    rows[index]?.activate(event);
    if (searchField.value) clearSearch();
  }

  function clearSearch() {
    searchField.value = "";
    searchField.blur();
    renderList();
  }

  searchField.oninput = async () => {
    const text = searchField.value;
    [activeIndex, speciesNames] = [0, []];
    renderList();
    if (!canCreate || text.trim().length < 3) return;
    await sleep(200);
    if (searchField.value !== text) return;
    // The suggestions only help with spelling, so a failed request is ignored.
    const response = await api("GET", `/species?${new URLSearchParams({ q: text })}`).catch(() => null);
    if (searchField.value !== text || !response?.items.length) return;
    speciesNames = response.items.slice(0, 6).map((/** @type {{ common: string }} */ { common }) => common);
    renderList();
  };
  searchField.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") clearSearch();
    else if (event.key === "Enter" && searchField.value.trim()) activateRow(activeIndex, event);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      activeIndex += event.key === "ArrowDown" ? 1 : -1;
      renderList();
      rows[activeIndex]?.button.scrollIntoView({ block: "nearest" });
    } else return;
    event.preventDefault();
  };

  let unbind = () => {};
  function rebindAndRender() {
    const labelsByShortcut = new Map(labels.all.flatMap((label) => (label.shortcut ? [[label.shortcut, label]] : [])));
    /** @type {(event: KeyboardEvent, key: string) => void} */
    const run = (event, key) => onChoose(labelsByShortcut.get(key.replace("Shift+", "")) ?? null, event);
    unbind();
    unbind = bindKeys([
      { group: "Labels", keys: [...labelsByShortcut.keys()], title: keyTitle, run },
      { group: "Labels", keys: [...labelsByShortcut.keys()].map((key) => `Shift+${key}`), run },
      { group: "Labels", keys: ["l", "/"], title: "Find or add a label", run: () => searchField.focus() },
    ]);
    renderList();
  }
  signal.addEventListener("abort", labels.on("change", rebindAndRender));
  signal.addEventListener("abort", () => unbind());
  rebindAndRender();
  return renderList;
}
