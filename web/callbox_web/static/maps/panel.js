// The maps below a recording's spectrogram.
/** @import { MapPoints, Segment } from "./points.js" */
/** @import { Job } from "./requests.js" */

import { watchRecordingKey } from "../media/access.js";
import { api } from "../shared/api.js";
import { createElement, findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";
import { formatCount } from "../shared/text-format.js";
import { whenWorkspace } from "../workspace/context.js";
import { formatSegment, MapPair } from "./map-pair.js";
import { connectProposals } from "./proposals.js";
import { createExclusiveAction, notifyBoxesCreated, requestUntilReady } from "./requests.js";
import { connectTraining } from "./training.js";

/** @typedef {Required<import("../workspace/context.js").Workspace>} Workspace As on a recording's page. */

// The server's page size.
const PAGE_MINUTES = 30;
const MAX_LISTED_SEGMENTS = 300;
const RELOAD_DEBOUNCE_MS = 700;

const root = findElement(document, "#maps", HTMLElement);

whenWorkspace((pageWorkspace) => {
  const workspace = /** @type {Workspace} */ (pageWorkspace);
  connectSplitView();
  const proposalBar = root.querySelector(".proposals");
  if (proposalBar instanceof HTMLElement) connectProposals(proposalBar, workspace);
  // The maps are loaded only once they are scrolled into view.
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some(({ intersectionRatio }) => intersectionRatio >= 0.2)) return;
      observer.disconnect();
      connectMaps(workspace);
    },
    { threshold: 0.2 },
  );
  observer.observe(findElement(root, ".map-pair", HTMLElement));
});

function connectSplitView() {
  const button = findElement(root, "[data-action=split]", HTMLElement);
  const setSplit = (/** @type {boolean} */ isSplit) => {
    button.ariaPressed = String(isSplit);
    localStorage.setItem("callbox.map.split", button.ariaPressed);
  };
  const toggleSplit = () => {
    setSplit(button.ariaPressed !== "true");
    scrollTo({ top: 0 });
  };
  setSplit(localStorage.getItem("callbox.map.split") === "true");
  button.onclick = toggleSplit;
  bindKeys([{ group: "Maps", keys: "m", title: "Show the spectrogram and the maps together", run: toggleSplit }]);
}

/** @param {Workspace} workspace */
function connectMaps(workspace) {
  const { spectrogram, boxes, labels } = workspace;
  const getPageStartMinute = () => Math.floor(Math.max(0, spectrogram.view.start_s) / 60 / PAGE_MINUTES) * PAGE_MINUTES;
  let [pageStartMinute, timer] = [getPageStartMinute(), 0];
  const pair = new MapPair(root, {
    fetchPoints: (granularity, onWait) =>
      fetchPoints(workspace, `per=${granularity}&cursor=${pageStartMinute}`, onWait),
    getLabelColour: (name) => labels.all.find((label) => label.name === name)?.colour ?? "#ffffff",
  });
  const scheduleReload = () => {
    clearTimeout(timer);
    timer = setTimeout(() => pair.loadPoints(), RELOAD_DEBOUNCE_MS);
  };
  const serializeBoxes = () =>
    JSON.stringify(boxes.all.map((box) => [box.start_s, box.end_s, box.low_hz, box.label_id, "id" in box]));
  let previousBoxes = serializeBoxes();
  boxes.on("change", () => {
    if (previousBoxes !== serializeBoxes()) scheduleReload();
    previousBoxes = serializeBoxes();
  });
  labels.on("change", scheduleReload);
  watchRecordingKey(spectrogram.recording, spectrogram.signal, scheduleReload);
  spectrogram.on("view", () => {
    if (pageStartMinute !== getPageStartMinute()) scheduleReload();
    pageStartMinute = getPageStartMinute();
  });

  /** @param {number | null | undefined} time_s */
  const highlightTime = (time_s) => {
    const { start_s = [], band = null } = pair.points ?? {};
    const index = start_s.indexOf(Math.floor(time_s ?? -1));
    pair.highlightPoints(index < 0 || band ? [] : [index]);
  };
  spectrogram.on("hover", (hover) => highlightTime(hover?.time_s));
  spectrogram.on("playhead", highlightTime);
  connectSelection(pair, workspace);
  connectTraining(root, (_, isNew) => isNew && pair.loadPoints());
  pair.loadPoints();
}

/**
 * @param {MapPair} pair
 * @param {Workspace} workspace
 */
function connectSelection(pair, { spectrogram, boxes, labels, batches }) {
  const boxButton = root.querySelector("[data-action=box]");
  const playSegment = (/** @type {Segment} */ segment) => {
    spectrogram.scrollIntoView(segment);
    spectrogram.player.play(segment);
  };
  const updateBoxButton = () => {
    if (!(boxButton instanceof HTMLButtonElement)) return;
    boxButton.hidden = !pair.selectedIndices.size;
    findElement(boxButton, "span", HTMLElement).textContent = labels.current
      ? `Box as ${labels.current.name}`
      : "Make boxes";
  };
  const createBoxes = createExclusiveAction(async () => {
    const { points } = pair;
    if (!points || !pair.selectedIndices.size) return;
    const selectedPoints = [...pair.selectedIndices].map((index) => ({
      start_s: points.start_s[index],
      band: points.band?.[index],
    }));
    const body = { dots: selectedPoints, label_id: labels.selectedId ?? undefined };
    await batches.runUndoable({ title: "Boxes from the map" }, async (batch) => {
      const response = await api("POST", `/recordings/${spectrogram.recording.id}/map/boxes`, body);
      batch.batch_id = response.batch_id;
      notifyBoxesCreated(response);
      pair.select([]);
      await boxes.reload();
    });
  });

  pair.on("pick", playSegment);
  pair.on("select", (segments) => {
    const shapes = segments.map((segment, id) => ({
      ...segment,
      id: String(id),
      colour: "#7fe7ff",
      style: /** @type {const} */ ("fill"),
    }));
    spectrogram.setLayer("highlight", shapes);
    const items = segments.slice(0, MAX_LISTED_SEGMENTS).map((segment) => {
      const handlers = {
        onclick: () => playSegment(segment),
        onpointerenter: () => pair.highlightPoints(segment.indices),
        onpointerleave: () => pair.highlightPoints([]),
      };
      return createElement(
        "li",
        {},
        createElement("button", { type: "button", className: "quiet", ...handlers }, formatSegment(segment)),
      );
    });
    if (segments.length > MAX_LISTED_SEGMENTS)
      items.push(createElement("li", {}, `and ${segments.length - MAX_LISTED_SEGMENTS} more`));
    findElement(root, ".map-times", HTMLElement).replaceChildren(...items);
    const summary = `${formatCount(pair.selectedIndices.size, "dot")}, ${formatCount(segments.length, "sound")}`;
    findElement(root, ".map-count", HTMLElement).textContent = segments.length ? summary : "Lasso dots to select them";
    findElement(root, "[data-action=outliers]", HTMLElement).hidden = segments.length > 0;
    updateBoxButton();
  });
  labels.on("current", updateBoxButton);
  boxButton?.addEventListener("click", createBoxes);
  const clearSelection = () => {
    pair.select([]);
    // Pass Escape on, so that it also clears the spectrogram's selection.
    return false;
  };
  bindKeys([{ keys: "Escape", run: clearSelection }]);
  if (boxButton)
    bindKeys([{ group: "Maps", keys: "Shift+a", title: "Make boxes of the selected dots", run: createBoxes }]);
  pair.select([]);
}

/** @type {(workspace: Workspace, query: string, onWait: (job: Job) => void) => Promise<MapPoints>} */
async function fetchPoints({ spectrogram: { recording } }, query, onWait) {
  const fetchModel = (/** @type {string} */ model) =>
    requestUntilReady(() => api("GET", `/recordings/${recording.id}/map?model=${model}&${query}`), onWait);
  const finetuned = await fetchModel("finetuned");
  const pretrained = finetuned.model === "pretrained" ? finetuned : await fetchModel("pretrained");
  /** @type {{ start_s: number, band: number | null, x: number, y: number, label: string, prediction: string }[]} */
  const items = finetuned.items;
  const labels = [...new Set(items.flatMap(({ label, prediction }) => [label, prediction]))].filter(Boolean);
  const flattenCoordinates = (/** @type {typeof items} */ points) => points.flatMap(({ x, y }) => [x, y]);
  return {
    recording_id: items.map(() => recording.id),
    start_s: items.map(({ start_s }) => start_s),
    band: items[0]?.band === null ? null : items.map(({ band }) => band ?? 0),
    pretrained: flattenCoordinates(pretrained.items),
    finetuned: flattenCoordinates(items),
    label: items.map(({ label }) => labels.indexOf(label)),
    prediction: items.map(({ prediction }) => labels.indexOf(prediction)),
    labels,
    band_edges_hz: finetuned.band_edges_hz,
    recordings: [{ ...recording, name: "", local_start: null }],
  };
}
