// The paginated grid of thumbnails in which the user checks the selected segments before labelling them.
/** @import { Segment } from "./points.js" */
/** @import { MapPair } from "./map-pair.js" */

import { createAudioPlayer } from "../media/page.js";
import { api } from "../shared/api.js";
import { createElement, findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";
import { notify } from "../shared/notices.js";
import { formatCount, formatNumber } from "../shared/text-format.js";
import { formatTime } from "../spectrogram/format.js";
import { notifySkippedBoxes } from "../workspace/history.js";
import { formatSegment } from "./map-pair.js";
import { getThumbnailUrl } from "./points.js";
import { createExclusiveAction, notifyBoxesCreated } from "./requests.js";

const PAGE_SIZE = 24;
const MAX_PLAYBACK_S = 30;
// A recording above this rate is mostly ultrasound, so it is played at 0.1 times its speed.
const MAX_AUDIBLE_SAMPLE_RATE = 96_000;

const player = createAudioPlayer();

/** @param {Segment} segment */
export function playSegment({ recording, start_s, end_s, low_hz, high_hz }) {
  const speed = recording.sample_rate > MAX_AUDIBLE_SAMPLE_RATE ? 0.1 : 1;
  const band = low_hz === null ? "" : `&low_hz=${low_hz}&high_hz=${high_hz}`;
  const span = `start_s=${start_s}&end_s=${Math.min(end_s, start_s + MAX_PLAYBACK_S * speed)}`;
  player.src = `/api/v1/recordings/${recording.id}/audio?${span}&speed=${speed}${band}`;
  player.play().catch((error) => error.name === "AbortError" || notify("The sound cannot be played."));
}

/**
 * @param {HTMLElement} grid
 * @param {MapPair} pair
 * @param {{ projectId: string, findLabelId: (name: string) => number | undefined, onChange: () => Promise<void> }} page
 */
export function connectThumbnailGrid(grid, pair, { projectId, findLabelId, onChange }) {
  /** @type {Segment[]} */
  let segments = [];
  /** @type {Set<Segment>} */
  const excludedSegments = new Set();
  /** @type {number[]} Batch ids. */
  const undoableBatchIds = [];
  /** @type {Promise<any> | null} The in-flight request that creates boxes. */
  let pendingRequest = null;
  let pageIndex = 0;
  const findButton = (/** @type {string} */ action) => findElement(grid, `[data-action=${action}]`, HTMLButtonElement);
  const form = grid.querySelector("form");
  const getPageSegments = () => segments.slice(pageIndex * PAGE_SIZE, (pageIndex + 1) * PAGE_SIZE);
  const filterIncluded = (/** @type {Segment[]} */ candidates) =>
    candidates.filter((segment) => !excludedSegments.has(segment));

  /** @param {Segment} segment */
  function createThumbnail(segment) {
    const { recording, start_s, end_s } = segment;
    const description = `${recording.name}, ${formatSegment(segment)}`;
    const src = pair.points ? getThumbnailUrl(pair.points, segment) : "";
    const playButton = createElement(
      "button",
      { type: "button", title: "Hear it", onclick: () => playSegment(segment) },
      createElement("img", { src, alt: `Hear ${description}` }),
    );
    const checkbox = createElement("input", {
      type: "checkbox",
      checked: !excludedSegments.has(segment),
      ariaLabel: `Include ${description}`,
    });
    checkbox.onchange = () => {
      excludedSegments[checkbox.checked ? "delete" : "add"](segment);
      renderCounts();
    };
    const href = `/recordings/${recording.id}?start_s=${Math.max(0, start_s - 3)}&end_s=${end_s + 3}`;
    const link = createElement(
      "a",
      { href, title: description, target: "_blank" },
      `${formatTime(start_s, 0)} ${recording.name.split("/").at(-1)}`,
    );
    const hoverHandlers = {
      onpointerenter: () => pair.highlightPoints(segment.indices),
      onpointerleave: () => pair.highlightPoints([]),
    };
    return createElement("li", hoverHandlers, playButton, checkbox, link);
  }

  /** @param {number} requestedIndex */
  function showPage(requestedIndex) {
    const pageCount = Math.ceil(segments.length / PAGE_SIZE);
    pageIndex = Math.max(0, Math.min(requestedIndex, pageCount - 1));
    for (const section of grid.querySelectorAll("[data-when]")) {
      section.toggleAttribute("hidden", (section.getAttribute("data-when") === "empty") === segments.length > 0);
    }
    const list = findElement(grid, ".map-thumbnails", HTMLElement);
    list.replaceChildren(...getPageSegments().map(createThumbnail));
    list.scrollTop = 0;
    findElement(grid, ".map-page", HTMLElement).textContent = `Page ${pageIndex + 1} of ${formatNumber(pageCount)}`;
    [findButton("previous").disabled, findButton("next").disabled] = [pageIndex === 0, pageIndex >= pageCount - 1];
    renderCounts();
  }

  function renderCounts() {
    findElement(grid, ".map-count", HTMLElement).textContent = segments.length
      ? formatCount(segments.length, "sound")
      : "No selection";
    if (!form) return;
    const [includedOnPage, includedTotal] = [
      filterIncluded(getPageSegments()).length,
      segments.length - excludedSegments.size,
    ];
    Object.assign(findElement(form, "[value=page]", HTMLElement), {
      textContent: `Label these ${includedOnPage}`,
      disabled: !includedOnPage,
    });
    const allButtonState = {
      textContent: `Label all ${formatNumber(includedTotal)}`,
      hidden: segments.length <= PAGE_SIZE,
    };
    Object.assign(findElement(form, "[value=all]", HTMLElement), allButtonState);
    findButton("undo").hidden = !undoableBatchIds.length;
  }

  const labelSegments = createExclusiveAction(async (/** @type {Segment[]} */ targets, /** @type {string} */ name) => {
    const { recording_id = [], start_s = [], band = null } = pair.points ?? {};
    const indices = filterIncluded(targets).flatMap((segment) => segment.indices);
    const points = indices.map((index) => ({
      recording_id: recording_id[index],
      start_s: start_s[index],
      band: band?.[index],
    }));
    const label_id = findLabelId(name);
    const body = label_id ? { dots: points, label_id } : { dots: points, label: name };
    pendingRequest = api("POST", `/projects/${projectId}/map/boxes`, body).finally(() => (pendingRequest = null));
    const response = await pendingRequest;
    if (response.batch_id) undoableBatchIds.push(response.batch_id);
    notifyBoxesCreated(response);
    // Segments that were unticked on other pages are deselected too.
    const [handledSegments, previousPageIndex] = [new Set([...targets, ...excludedSegments]), pageIndex];
    pair.select(segments.filter((segment) => !handledSegments.has(segment)).flatMap((segment) => segment.indices));
    showPage(previousPageIndex);
    await onChange();
  });

  const undoLabelling = createExclusiveAction(async () => {
    // An undo during `pendingRequest` applies to that request, even if it creates no boxes.
    if (pendingRequest && !(await pendingRequest).batch_id) return;
    const batch_id = undoableBatchIds.at(-1);
    if (!batch_id) return;
    const { kept: skippedCount } = await api("POST", `/batches/${batch_id}/undo`);
    undoableBatchIds.splice(undoableBatchIds.indexOf(batch_id), 1);
    notify("Those boxes have been taken back.", "success");
    notifySkippedBoxes(skippedCount);
    renderCounts();
    await onChange();
  });

  pair.on("select", (selected) => {
    segments = selected;
    excludedSegments.clear();
    showPage(0);
  });
  findButton("previous").onclick = () => showPage(pageIndex - 1);
  findButton("next").onclick = () => showPage(pageIndex + 1);
  bindKeys([{ group: "Map", keys: "Escape", title: "Select nothing", run: () => pair.select([]) }]);
  if (form) {
    form.onsubmit = (event) => {
      event.preventDefault();
      const isAll = event.submitter?.getAttribute("value") === "all";
      labelSegments(isAll ? segments : getPageSegments(), findElement(form, "[name=label]", HTMLInputElement).value);
    };
    findButton("undo").onclick = undoLabelling;
    bindKeys([{ group: "Map", keys: "Ctrl+z", title: "Undo the last labelling", run: undoLabelling }]);
  }
  showPage(0);
}
