// The map of a whole project.
/** @import { Label } from "../workspace/types.js" */

import { watchProjectKey } from "../media/access.js";
import { api } from "../shared/api.js";
import { createElement, findElement } from "../shared/dom.js";
import { formatCount } from "../shared/text-format.js";
import { MapPair } from "./map-pair.js";
import { requestUntilReady } from "./requests.js";
import { connectThumbnailGrid, playSegment } from "./thumbnail-grid.js";
import { connectTraining } from "./training.js";

const UPDATE_INTERVAL_MS = 5000;

const root = findElement(document, "#maps", HTMLElement);
const projectId = root.dataset.project ?? "";
/** @type {HTMLInputElement | null} Null for a viewer. */
const labelField = root.querySelector("[name=label]");
/** @type {Label[]} */
let projectLabels = [];
let updateTimer = 0;

/** @param {string} typedName */
const findLabelId = (typedName) =>
  projectLabels.find(({ name }) => name.toLowerCase() === typedName.trim().toLowerCase())?.id;

/** @param {Label[]} labels A renamed label is updated in `labelField`, or its old name would create a label. */
function setProjectLabels(labels) {
  const typedId = findLabelId(labelField?.value ?? "");
  projectLabels = labels;
  const typedLabel = labels.find(({ id }) => id === typedId);
  if (labelField && typedLabel && findLabelId(labelField.value) !== typedId) labelField.value = typedLabel.name;
}

/** @type {MapPair} */
const pair = new MapPair(root, {
  async fetchPoints(granularity, onWait) {
    const points = await requestUntilReady(() => api("GET", `/projects/${projectId}/map?per=${granularity}`), onWait);
    setProjectLabels((await api("GET", `/projects/${projectId}/labels`)).items);
    clearTimeout(updateTimer);
    // The reload is skipped while points are selected.
    if (points.updating)
      updateTimer = setTimeout(() => pair.selectedIndices.size || pair.loadPoints(), UPDATE_INTERVAL_MS);
    return points;
  },
  getLabelColour: (name) => projectLabels.find((label) => label.name === name)?.colour ?? "#ffffff",
});
pair.on("pick", playSegment);
pair.on("load", ({ start_s, recordings, labels }) => {
  const extent = `${formatCount(start_s.length, "dot")} from ${formatCount(recordings.length, "recording")}`;
  findElement(root, ".map-extent", HTMLElement).textContent = extent;
  root.querySelector("datalist")?.replaceChildren(...labels.map((value) => createElement("option", { value })));
});
connectThumbnailGrid(findElement(root, ".map-sheet", HTMLElement), pair, {
  projectId,
  findLabelId,
  onChange: () => pair.loadPoints(),
});

const rangeForm = root.querySelector(".map-range form");
const findRangeField = (/** @type {string} */ name) => findElement(root, `[name=${name}]`, HTMLInputElement);
const runTrainingAction = connectTraining(root, ({ low_hz, high_hz }, isNew) => {
  if (rangeForm)
    [findRangeField("low_hz").value, findRangeField("high_hz").value] = [String(low_hz ?? ""), String(high_hz ?? "")];
  if (isNew) pair.loadPoints();
});
rangeForm?.addEventListener("submit", (event) => {
  event.preventDefault();
  runTrainingAction("pretrain", {
    low_hz: findRangeField("low_hz").valueAsNumber,
    high_hz: findRangeField("high_hz").valueAsNumber,
  });
});
watchProjectKey(() => pair.loadPoints());
pair.loadPoints();
