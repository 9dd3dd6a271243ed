// The fine-tuning controls and the loss chart. Polling also detects training that this page did not request.
/** @import { Job } from "./requests.js" */

import { api } from "../shared/api.js";
import { findElement } from "../shared/dom.js";
import { notify } from "../shared/notices.js";
import { formatCount } from "../shared/text-format.js";
import { createExclusiveAction } from "./requests.js";

/**
 * @typedef {{ reconstruction: number, divergence: number, labels: number }} Loss
 * @typedef {object} TrainingStatus
 * @property {number | null} pretrained_id
 * @property {number | null} finetuned_id
 * @property {number | null} low_hz
 * @property {number | null} high_hz
 * @property {number} boxes
 * @property {Loss[]} loss
 * @property {(Job & { name: string, started_at: string | null }) | null} job
 */

const [ACTIVE_POLL_INTERVAL_MS, IDLE_POLL_INTERVAL_MS] = [400, 5000];
/** @type {Record<string, string>} */
const STAGE_TITLES = {
  reading: "Reading the recordings",
  "pre-training": "Pre-training",
  "fine-tuning": "Fine-tuning",
  boxes: "Learning to draw boxes",
};
const sumLoss = (/** @type {Loss} */ loss) => loss.reconstruction + loss.divergence + loss.labels;

/**
 * @param {HTMLElement} root
 * @param {(status: TrainingStatus, isNew: boolean) => void} onModelsChange Called once, then on each model change.
 * @returns {(path: string, body?: object) => Promise<void>} A function that posts a training action.
 */
export function connectTraining(root, onModelsChange) {
  const form = findElement(root, ".map-training", HTMLFormElement);
  const basePath = `/projects/${root.dataset.project}/maps`;
  const findButton = (/** @type {string} */ name) =>
    /** @type {HTMLButtonElement | null} */ (form.elements.namedItem(name));
  let [modelsKey, timer, requestedJobId] = ["", 0, 0];
  /** @type {{ id: number, timeMs: number, progress: number } | null} */
  let progressBaseline = null;

  async function pollStatus() {
    /** @type {TrainingStatus | null} Null after a failure, which leaves the display unchanged until the next poll. */
    const status = document.hidden ? null : await api("GET", basePath).catch(() => null);
    clearTimeout(timer);
    timer = setTimeout(pollStatus, status?.job ? ACTIVE_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS);
    if (!status) return;
    renderStatus(status);
    const [previousKey, currentKey] = [modelsKey, `${status.pretrained_id}-${status.finetuned_id}`];
    modelsKey = currentKey;
    if (currentKey !== previousKey) onModelsChange(status, previousKey !== "");
    if (requestedJobId && !status.job) {
      const path = `/jobs/${requestedJobId}`;
      requestedJobId = 0;
      const { problem } = await api("GET", path);
      if (problem) notify(`The map could not be trained. ${problem}`);
    }
  }

  /** @param {TrainingStatus} status */
  function renderStatus({ job, loss, boxes, finetuned_id }) {
    const isCancellable = Boolean(job && job.name !== "maps.pretrain");
    Object.assign(findButton("train") ?? {}, { disabled: job?.name === "maps.train" });
    Object.assign(findButton("cancel") ?? {}, { hidden: !isCancellable });
    Object.assign(findButton("reset-model") ?? {}, { hidden: isCancellable || !finetuned_id });
    Object.assign(findElement(form, "progress", HTMLProgressElement), { hidden: !job, value: job?.progress ?? 0 });
    /** @type {number[]} */
    const losses = (job ? (job.state.loss ?? []) : loss).map(sumLoss);
    plotLoss(findElement(form, ".map-loss", SVGElement), losses, job?.state.epochs ?? losses.length);
    const idleText = finetuned_id
      ? `Fine-tuned on ${boxes ? formatCount(boxes, "box", "boxes") : "answers and reviews"}. It goes on learning as you annotate.`
      : "Not fine-tuned yet, so both maps are alike. It learns by itself as you annotate.";
    findElement(form, ".map-state", HTMLElement).textContent = job ? formatJobProgress(job, losses) : idleText;
  }

  /** @type {(job: Job, losses: number[]) => string} */
  function formatJobProgress({ id, state, progress, status }, losses) {
    if (status === "queued" || !state.stage) return "Waiting for a worker…";
    if (progressBaseline?.id !== id) progressBaseline = { id, timeMs: Date.now(), progress };
    const remaining_s =
      ((Date.now() - progressBaseline.timeMs) / 1000) * ((1 - progress) / (progress - progressBaseline.progress));
    const epochText =
      state.stage.endsWith("ing") &&
      losses.length &&
      `epoch ${losses.length} of ${state.epochs}, loss ${losses.at(-1)?.toFixed(1)}`;
    const remainingText = progress - progressBaseline.progress > 0.1 && `about ${Math.ceil(remaining_s)} s left`;
    return [STAGE_TITLES[state.stage], epochText, remainingText].filter(Boolean).join(" · ");
  }

  const runAction = createExclusiveAction(async (/** @type {string} */ path, /** @type {object} */ body = {}) => {
    requestedJobId = 0;
    requestedJobId = (await api("POST", `${basePath}/${path}`, body)).id ?? 0;
    await pollStatus();
  });
  form.onsubmit = (event) => {
    event.preventDefault();
    runAction("train", { epochs: findElement(form, "[name=epochs]", HTMLInputElement).valueAsNumber });
  };
  findButton("cancel")?.addEventListener("click", () => runAction("cancel"));
  findButton("reset-model")?.addEventListener("click", () => runAction("reset"));
  pollStatus();
  return runAction;
}

/**
 * @param {SVGElement} chart
 * @param {number[]} losses
 * @param {number} epochs
 */
function plotLoss(chart, losses, epochs) {
  const [low, high] = [Math.log(Math.min(...losses)), Math.log(Math.max(...losses))];
  const getY = (/** @type {number} */ loss) => 26 - (24 * (Math.log(loss) - low)) / (high - low || 1);
  const points = losses.map((loss, epoch) => `${(120 * epoch) / Math.max(1, epochs - 1)},${getY(loss)}`);
  chart.toggleAttribute("hidden", losses.length < 2);
  findElement(chart, "polyline", SVGElement).setAttribute("points", points.join(" "));
}
