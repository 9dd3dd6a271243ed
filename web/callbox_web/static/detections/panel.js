// The recording page's detections layer, and the similarity search from a selected box.

import { api } from "../shared/api.js";
import { createElement, findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";
import { notify } from "../shared/notices.js";
import { getErrorMessage } from "../shared/text-format.js";
import { whenWorkspace } from "../workspace/context.js";

const HIDDEN_STORAGE_KEY = "callbox.detections.hidden";
const panel = findElement(document, "#detections-panel", HTMLElement);
const searchButton = findElement(panel, "button", HTMLButtonElement);
const detectorSelect = findElement(panel, "select", HTMLSelectElement);

whenWorkspace(({ spectrogram, boxes, labels }) => {
  const recordingId = spectrogram.recording.id;
  /** @type {{ label: string, start_s: number, end_s: number, score: number, validated: boolean }[]} */
  let detections = [];
  let renderedBand = "";

  function openSearch() {
    const [box] = boxes.getSelected();
    if (!box) return notify("Select a box first, or draw one round the sound.", "warning");
    const { start_s, end_s, low_hz, high_hz, label_id } = box;
    const fields = Object.entries({ recording_id: recordingId, start_s, end_s, low_hz, high_hz, label_id });
    const query = fields.flatMap(([name, value]) => ((value ?? null) === null ? [] : [[name, String(value)]]));
    open(`/projects/${panel.dataset.project}/search?${new URLSearchParams(query)}`);
  }

  /** @param {string} detectorId Empty for the newest. */
  async function loadDetections(detectorId) {
    const response = await api(
      "GET",
      `/recordings/${recordingId}/detections${detectorId && `?detector_id=${detectorId}`}`,
    );
    if (response.detector_id === null) return;
    const options = Object.entries(response.detectors).map(([value, name]) =>
      createElement("option", { value }, String(name)),
    );
    detectorSelect.replaceChildren(...options, createElement("option", { value: "" }, "Hidden"));
    detectorSelect.value = localStorage.getItem(HIDDEN_STORAGE_KEY) ? "" : String(response.detector_id);
    findElement(panel, "label", HTMLElement).hidden = false;
    detections = detectorSelect.value ? response.items : [];
    renderLayer();
    findElement(panel, "small", HTMLElement).textContent = detections.length
      ? `${detections.length} along the top. They are the machine's, not annotations; “?” means no validated threshold.`
      : "";
  }

  /** A detection has no band, so each label gets a row at the top of the view, clear of the boxes. */
  function renderLayer() {
    const { low_hz, high_hz } = spectrogram.view;
    renderedBand = `${low_hz} ${high_hz}`;
    const names = [...new Set(detections.map(({ label }) => label))].sort();
    const rowHeight_hz = (high_hz - low_hz) / Math.max(22, 2 * names.length);
    const shapes = detections.map(({ label, start_s, end_s, score, validated }, index) => ({
      id: String(index),
      start_s,
      end_s,
      low_hz: high_hz - rowHeight_hz * (names.indexOf(label) + 2.35),
      high_hz: high_hz - rowHeight_hz * (names.indexOf(label) + 2.25),
      colour: labels.all.find(({ name }) => name === label)?.colour ?? "#ffffff",
      text: `${score.toFixed(2)}${validated ? "" : "?"} ${label}`,
      style: /** @type {const} */ ("solid"),
    }));
    spectrogram.setLayer("detections", shapes);
  }

  spectrogram.on(
    "view",
    ({ low_hz, high_hz }) => detections.length && renderedBand !== `${low_hz} ${high_hz}` && renderLayer(),
  );
  const showDetections = (detectorId = "") =>
    loadDetections(detectorId).catch((error) => notify(getErrorMessage(error)));
  searchButton.onclick = openSearch;
  detectorSelect.onchange = () => {
    localStorage.setItem(HIDDEN_STORAGE_KEY, detectorSelect.value ? "" : "yes");
    showDetections(detectorSelect.value);
  };
  bindKeys([{ keys: "Shift+f", title: "Find more like the selected box", group: "Boxes", run: openSearch }]);
  showDetections();
});
