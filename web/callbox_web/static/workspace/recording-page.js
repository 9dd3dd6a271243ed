/** @import { Recording } from "../spectrogram/types.js" */
/** @import { Label } from "./types.js" */

import { ApiError } from "../shared/api.js";
import { findElement } from "../shared/dom.js";
import { showShortcutHelp } from "../shared/keys.js";
import { notify } from "../shared/notices.js";
import { getErrorMessage } from "../shared/text-format.js";
import { connectControls } from "../spectrogram/controls.js";
import { releaseFocusAfterChoice } from "../spectrogram/focus.js";
import { Settings } from "../spectrogram/settings.js";
import { Spectrogram } from "../spectrogram/spectrogram.js";
import { Batches } from "./batches.js";
import { bindBoxKeys } from "./box-keys.js";
import { connectBoxTable } from "./box-table.js";
import { Boxes } from "./boxes.js";
import { publishWorkspace } from "./context.js";
import { connectDetails } from "./details.js";
import { connectFileList } from "./file-list.js";
import { History } from "./history.js";
import { connectLabelPanel } from "./label-panel.js";
import { Labels } from "./labels.js";
import { Outbox } from "./outbox.js";
import { connectReviewControls } from "./review-controls.js";
import { Reviews } from "./reviews.js";
import { connectSaveStatus } from "./save-status.js";
import { readUrlState, syncUrlWithView } from "./url-state.js";

const REFRESH_INTERVAL_MS = 60_000;

const root = findElement(document, "#workspace", HTMLElement);
const findChild = (/** @type {string} */ selector) => findElement(root, selector, HTMLElement);
/** @type {{ recording: Recording, project_id: number, labels: Label[], user: string, outbox: string, can_edit: boolean }} */
const pageData = JSON.parse(root.dataset.page ?? "");
const { recording, user } = pageData;

const labels = new Labels(pageData.project_id, pageData.labels);
const outbox = new Outbox(pageData.outbox);
const history = new History(`${user}.${recording.id}.${recording.picture_key}`);
const fileList = connectFileList(root, outbox);

const urlState = readUrlState(recording);
const settings = new Settings(String(pageData.project_id));
settings.set(urlState.settings, { persist: false });
const spectrogram = new Spectrogram(findChild(".spectrogram"), { recording, settings, view: urlState.view });
const reviews = new Reviews(spectrogram, { outbox, history, user });
const boxes = new Boxes(spectrogram, { labels, outbox, history, user, canEdit: pageData.can_edit, origin: "drawn" });
const workspace = { spectrogram, boxes, labels, reviews, batches: new Batches({ history, outbox, boxes }) };

syncUrlWithView(spectrogram);
connectControls(findChild(".spectrogram-toolbar"), spectrogram);
bindBoxKeys(spectrogram, boxes, history);
connectLabels();
connectDetails(findChild(".box-details"), workspace);
connectBoxTable(findChild(".box-table"), workspace);
connectSaveStatus(root, outbox, labels);
fileList.refreshOnChange(workspace);
releaseFocusAfterChoice(findChild(".side-foot"), spectrogram.signal);
findChild("[data-action=keys]").onclick = showShortcutHelp;
if (pageData.can_edit) {
  connectUndo();
  connectReviewControls(findChild(".review-bar"), {
    spectrogram,
    labels,
    reviews,
    onFinished: () => fileList.step("next"),
  });
}
loadRecords();
publishWorkspace(workspace);

/** Choosing a label sets it for new boxes and relabels the selection. For a box just drawn, choose it twice. */
function connectLabels() {
  const hint = findChild(".label-hint");
  let isLabellingAfterDrawing = !labels.current && labels.all.length > 0;

  const renderLabels = connectLabelPanel(findChild(".label-panel"), labels, {
    signal: spectrogram.signal,
    keyTitle: "Choose a label for new boxes and the selected ones; twice for the box just drawn",
    canCreate: pageData.can_edit,
    hasNoLabelRow: true,
    getPressedState(label) {
      const selected = boxes.getJustDrawn() ? [] : boxes.getSelectedInView();
      const ids = selected.length ? selected.map(({ label_id }) => label_id) : [labels.current?.id ?? null];
      return String(ids.every((id) => id === (label?.id ?? null)));
    },
    onChoose(label) {
      const hasSelection = boxes.getSelectedInView().length > 0;
      if (hasSelection && (!boxes.getJustDrawn() || label?.id === labels.current?.id))
        boxes.changeSelected({ label_id: label?.id ?? null }, "Relabel");
      // After "No label" is chosen, the user draws first and labels each box afterwards, as in Raven.
      if (!hasSelection) isLabellingAfterDrawing = !label;
      if (!(hasSelection && isLabellingAfterDrawing)) labels.current = label;
    },
  });
  let previousStateKey = "";
  const updateHint = () => {
    const [justDrawnBox, selected] = [boxes.getJustDrawn(), boxes.getSelectedInView()];
    const alias = labels.current?.aliases?.find(({ id }) => id === labels.selectedId);
    let text = alias ? `for new boxes: ${alias.name}, now merged into ${labels.current?.name}` : "for new boxes";
    if (justDrawnBox && justDrawnBox.label_id !== (labels.current?.id ?? null))
      text = "Choose it again to relabel the last box";
    else if (selected.length && !justDrawnBox) text = `for the selected ${selected.length === 1 ? "box" : "boxes"}`;
    if (hint.textContent !== text) hint.textContent = text;
    const stateKey = JSON.stringify([
      labels.current?.id,
      Boolean(justDrawnBox),
      [...new Set(selected.map(({ label_id }) => label_id))],
    ]);
    // An unnecessary re-render would discard a click that is in progress.
    if (stateKey !== previousStateKey) renderLabels();
    previousStateKey = stateKey;
  };
  spectrogram.on("select", updateHint);
  spectrogram.on("view", updateHint);
  boxes.on("change", updateHint);
}

function connectUndo() {
  for (const direction of /** @type {const} */ (["undo", "redo"])) {
    const button = findElement(root, `[data-action=${direction}]`, HTMLButtonElement);
    const name = button.ariaLabel;
    const updateButton = () => {
      const step = history.steps[direction].at(-1);
      Object.assign(button, { disabled: !step, title: step ? `${name}: ${step.title}` : name });
    };
    button.onclick = () => history.replayStep(direction);
    history.on("change", updateButton);
    updateButton();
  }
}

async function loadRecords() {
  const reload = () => Promise.all([boxes.reload(), reviews.reload()]);
  // The next refresh retries after a failure.
  const handleError = (/** @type {unknown} */ error) => {
    if (error instanceof ApiError && error.status === 404) outbox.checkAccess();
  };
  const refresh = () => document.hidden || Promise.all([labels.reload(), reload()]).catch(handleError);
  addEventListener("focus", refresh);
  setInterval(refresh, REFRESH_INTERVAL_MS);
  const loading = reload();
  history.waitFor(loading);
  await loading.catch((error) =>
    notify(`The boxes could not be loaded, so reload the page. ${getErrorMessage(error)}`),
  );
}
