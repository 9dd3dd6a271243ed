/** @import { Spectrogram } from "../spectrogram/spectrogram.js" */
/** @import { Boxes } from "./boxes.js" */
/** @import { Labels } from "./labels.js" */
/** @import { Box } from "./types.js" */

import { api } from "../shared/api.js";
import { createElement, findElement } from "../shared/dom.js";
import { formatNumber } from "../shared/text-format.js";
import { throttleToFrame } from "../spectrogram/canvas.js";
import { formatDuration, formatFrequency, formatTime } from "../spectrogram/format.js";
import { createSwatch } from "./label-panel.js";

const PAGE_ROWS = 10;

/** @param {Box} box */
const getRegion = ({ start_s, end_s, low_hz, high_hz, channel }) => ({ start_s, end_s, low_hz, high_hz, channel });
/** @param {Box} box */
const getBandwidth = (box) => (box.high_hz === null ? null : box.high_hz - (box.low_hz ?? 0));
/** @param {number | null | undefined} hz */
const formatOptionalFrequency = (hz) => (typeof hz === "number" ? formatFrequency(hz) : "–");

/**
 * Connect the sortable, paginated table of boxes. Selecting a box switches to its page.
 * @param {HTMLElement} panel
 * @param {{ spectrogram: Spectrogram, boxes: Boxes, labels: Labels }} workspace
 */
export function connectBoxTable(panel, { spectrogram, boxes, labels }) {
  const tableBody = findElement(panel, "tbody", HTMLElement);
  const [previousButton, nextButton] = ["earlier", "later"].map((name) =>
    findElement(panel, `[data-action=${name}]`, HTMLButtonElement),
  );
  /** @type {Record<string, (box: Box) => string | number>} */
  const sortKeys = {
    label: (box) => labels.getAppearance(box.label_id).name.toLowerCase(),
    start: (box) => box.start_s,
    duration: (box) => box.end_s - box.start_s,
    low: (box) => box.low_hz ?? -1,
    high: (box) => box.high_hz ?? -1,
    bandwidth: (box) => getBandwidth(box) ?? -1,
    call_type: (box) => box.call_type,
    author: (box) => box.author,
    status: (box) => box.status ?? "",
  };
  /** @type {Map<string, number | null | undefined>} By region. Undefined while the request is in flight. */
  const peakFrequencies = new Map();
  let [sortColumn, sortDirection, pageIndex, shouldShowSelection] = ["start", 1, 0, false];

  const renderTable = throttleToFrame(() => {
    const getSortKey = sortKeys[sortColumn];
    const sorted = boxes.all.toSorted(
      (first, second) =>
        sortDirection *
        (Number(getSortKey(first) > getSortKey(second)) - Number(getSortKey(first) < getSortKey(second))),
    );
    const selectedUuids = new Set(boxes.getSelected().map(({ uuid }) => uuid));
    const index =
      shouldShowSelection && selectedUuids.size === 1 ? sorted.findIndex(({ uuid }) => selectedUuids.has(uuid)) : -1;
    const lastPage = Math.max(0, Math.ceil(sorted.length / PAGE_ROWS) - 1);
    pageIndex = index < 0 ? Math.min(pageIndex, lastPage) : Math.floor(index / PAGE_ROWS);
    shouldShowSelection = false;

    const pageBoxes = sorted.slice(pageIndex * PAGE_ROWS, (pageIndex + 1) * PAGE_ROWS);
    const focusedIndex = [...tableBody.querySelectorAll("button")].findIndex((button) => button.matches(":focus"));
    tableBody.replaceChildren(...pageBoxes.map((box) => createRow(box, selectedUuids.has(box.uuid))));
    tableBody.querySelectorAll("button")[focusedIndex]?.focus({ preventScroll: true });
    const overruledCount = sorted.filter(({ status }) => status === "overruled").length;
    const range = lastPage ? `${pageIndex * PAGE_ROWS + 1}–${pageIndex * PAGE_ROWS + pageBoxes.length} of ` : "";
    const overruledNote = overruledCount ? ` + ${formatNumber(overruledCount)} overruled` : "";
    findElement(panel, ".box-count", HTMLElement).textContent =
      range + formatNumber(sorted.length - overruledCount) + overruledNote;
    findElement(panel, "table", HTMLElement).hidden = !sorted.length;
    findElement(panel, ".no-boxes", HTMLElement).hidden = sorted.length > 0;
    Object.assign(previousButton, { disabled: pageIndex === 0, hidden: !lastPage });
    Object.assign(nextButton, { disabled: pageIndex === lastPage, hidden: !lastPage });
    fetchPeakFrequencies(pageBoxes);
  });

  /** @type {(box: Box, isSelected: boolean) => HTMLElement} */
  function createRow(box, isSelected) {
    const { name, colour } = labels.getAppearance(box.label_id);
    const button = createElement(
      "button",
      { type: "button", ariaPressed: String(isSelected) },
      createSwatch(colour),
      box.sure ? name : `${name}?`,
    );
    const numbers = [
      formatTime(box.start_s, 3),
      formatDuration(box.end_s - box.start_s),
      ...[box.low_hz, box.high_hz, getBandwidth(box), peakFrequencies.get(JSON.stringify(getRegion(box)))].map(
        formatOptionalFrequency,
      ),
    ];
    const onclick = (/** @type {MouseEvent} */ event) => {
      const previousSelection = event.shiftKey || event.ctrlKey || event.metaKey ? boxes.getSelected() : null;
      if (previousSelection)
        boxes.select(
          isSelected ? previousSelection.filter(({ uuid }) => uuid !== box.uuid) : [...previousSelection, box],
        );
      else {
        boxes.select([box]);
        spectrogram.scrollIntoView(box);
      }
    };
    return createElement(
      "tr",
      { onclick, className: `${box.status ?? ""} ${isSelected ? "selected" : ""}` },
      createElement("th", { scope: "row" }, button),
      ...numbers.map((text) => createElement("td", { className: "number" }, text)),
      ...[box.call_type, box.note, box.author].map((text) =>
        createElement("td", { className: "words", title: text }, text),
      ),
      createElement("td", { className: "box-status" }, box.status ?? ""),
    );
  }

  /** @param {Box[]} pageBoxes */
  async function fetchPeakFrequencies(pageBoxes) {
    const regions = pageBoxes.map(getRegion).filter((region) => !peakFrequencies.has(JSON.stringify(region)));
    if (!regions.length) return;
    const regionKeys = regions.map((region) => JSON.stringify(region));
    for (const regionKey of regionKeys) peakFrequencies.set(regionKey, undefined);
    try {
      const { items } = await api("POST", `/recordings/${spectrogram.recording.id}/peaks`, { regions });
      for (const [index, regionKey] of regionKeys.entries()) peakFrequencies.set(regionKey, items[index].peak_hz);
      renderTable();
    } catch {
      // The save status reports a lost connection. The next render requests these again.
      for (const regionKey of regionKeys) peakFrequencies.delete(regionKey);
    }
  }

  for (const [button, offset] of /** @type {const} */ ([
    [previousButton, -1],
    [nextButton, 1],
  ])) {
    button.onclick = () => {
      pageIndex += offset;
      renderTable();
    };
  }
  const headings = /** @type {NodeListOf<HTMLElement>} */ (panel.querySelectorAll("th[data-sort]"));
  for (const heading of headings) {
    heading.onclick = () => {
      [sortColumn, sortDirection, pageIndex] = [
        heading.dataset.sort ?? "",
        heading.dataset.sort === sortColumn ? -sortDirection : 1,
        0,
      ];
      for (const other of headings)
        other.ariaSort = other !== heading ? null : sortDirection > 0 ? "ascending" : "descending";
      renderTable();
    };
  }
  spectrogram.on("select", () => {
    shouldShowSelection = true;
    renderTable();
  });
  boxes.on("change", renderTable);
  renderTable();
}
