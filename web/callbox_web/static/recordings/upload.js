// The upload drop zone: a queue of files with bounded concurrency, a progress bar and a summary.

import { ApiError } from "../shared/api.js";
import { findElement } from "../shared/dom.js";
import { formatNumber } from "../shared/text-format.js";
import { listDroppedFiles, listInputFiles, partitionFiles } from "./file-selection.js";
import { isTransientError, uploadFile } from "./file-upload.js";
import { UploadReport } from "./upload-report.js";

const MAX_CONCURRENT_UPLOADS = 3;
const RESUME_HINT = "Choose the same files again to go on: what has arrived is not sent twice.";

const dropZone = findElement(document, "#upload", HTMLElement);
const progressBar = findElement(dropZone, "progress", HTMLProgressElement);
const statusElement = findElement(dropZone, "[role=status]", HTMLElement);
const noteList = findElement(dropZone, "ul", HTMLElement);
const skippedList = findElement(dropZone, "[data-skipped]", HTMLElement);
const stopButton = findElement(dropZone, "[data-stop]", HTMLButtonElement);
const rules = JSON.parse(dropZone.dataset.rules ?? "");

/** @type {UploadBatch | null} */
let batch = null;
/** @type {UploadReport | null} */
let lastReport = null;

/** The files selected since the drop zone was last idle. */
class UploadBatch {
  /** @type {import("./file-selection.js").SelectedFile[]} */
  files = [];
  nextIndex = 0;
  workerCount = 0;
  totalBytes = 0;
  processedBytes = 0;
  report = new UploadReport(noteList, skippedList, rules);
  abortController = new AbortController();
  startMs = performance.now();

  /** @param {import("./file-selection.js").SelectedFile[]} selectedFiles */
  addFiles(selectedFiles) {
    const { recordings, skipped } = partitionFiles(selectedFiles, rules);
    this.report.addSkipped(skipped);
    this.files = this.files.concat(recordings);
    this.totalBytes += recordings.reduce((sum, { file }) => sum + file.size, 0);
    this.showProgress();
    for (let freeSlots = MAX_CONCURRENT_UPLOADS - this.workerCount; freeSlots > 0; freeSlots--) this.runWorker();
  }

  async runWorker() {
    this.workerCount++;
    await Promise.resolve();
    while (this.nextIndex < this.files.length && !this.abortController.signal.aborted)
      await this.processFile(this.files[this.nextIndex++]);
    if (--this.workerCount === 0) this.finish();
  }

  /** @param {import("./file-selection.js").SelectedFile} selectedFile */
  async processFile(selectedFile) {
    let reportedBytes = 0;
    const onProgress = (/** @type {number} */ sentBytes) => {
      this.processedBytes += sentBytes - reportedBytes;
      reportedBytes = sentBytes;
      this.showProgress();
    };
    const onRetry = () => statusElement.replaceChildren("The connection was lost. Trying again…");
    try {
      const result = await uploadFile(dropZone.dataset.project ?? "", selectedFile, {
        onProgress,
        onRetry,
        signal: this.abortController.signal,
      });
      this.report.addRecording(selectedFile.name, result);
      dropZone.dispatchEvent(new Event("recordings-added", { bubbles: true }));
    } catch (error) {
      if (isTransientError(error)) this.abortController.abort("The server could not be reached.");
      else if (!(error instanceof ApiError))
        this.reportFailure(selectedFile.name, "The browser could not read this file.");
      else if ([401, 403].includes(error.status)) this.abortController.abort(error.message);
      else this.reportFailure(selectedFile.name, error.message);
    }
    onProgress(selectedFile.file.size);
  }

  /**
   * @param {string} name
   * @param {string} reason
   */
  reportFailure(name, reason) {
    if (!this.abortController.signal.aborted) this.report.addFailure(name, reason);
  }

  get processedCount() {
    return this.report.fileCount;
  }

  showProgress() {
    progressBar.value = this.processedBytes / (this.totalBytes || 1);
    const elapsed_s = (performance.now() - this.startMs) / 1000;
    const remaining_s = elapsed_s / progressBar.value - elapsed_s;
    const remainingText =
      elapsed_s > 3 && Number.isFinite(remaining_s) ? `, about ${formatRemainingTime(remaining_s)} left` : "";
    statusElement.textContent = `Sent ${formatNumber(this.processedCount)} of ${formatNumber(this.files.length)} files${remainingText}. Keep this page open.`;
  }

  finish() {
    const { aborted, reason } = this.abortController.signal;
    const abortMessage = aborted
      ? ` ${reason} ${formatNumber(this.files.length - this.processedCount)} not sent. ${RESUME_HINT}`
      : "";
    const showSummary = () => {
      const summary = this.report.formatSummary() + abortMessage;
      // A screen reader announces every replacement of the text.
      if (statusElement.textContent !== summary) statusElement.textContent = summary;
    };
    showSummary();
    lastReport = this.report;
    this.report.pollRecordings(dropZone.dataset.project ?? "", showSummary);
    progressBar.hidden = stopButton.hidden = true;
    batch = null;
    dropZone.dispatchEvent(new Event("recordings-sent", { bubbles: true }));
  }
}

/** @param {import("./file-selection.js").SelectedFile[]} selectedFiles */
function startUpload(selectedFiles) {
  lastReport?.close();
  progressBar.hidden = stopButton.hidden = false;
  batch ??= new UploadBatch();
  batch.addFiles(selectedFiles);
}

/** @param {number} seconds */
function formatRemainingTime(seconds) {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

for (const input of dropZone.querySelectorAll("input")) {
  const uploadInputFiles = () => {
    startUpload(listInputFiles(input.files ?? []));
    input.value = "";
  };
  input.addEventListener("change", uploadInputFiles);
  // On a slow connection, files may be selected before this script has loaded.
  if (input.files?.length) uploadInputFiles();
}
// The whole document accepts drops: by default, a drop outside the zone would navigate to the file.
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  dropZone.classList.add("over");
});
document.addEventListener("dragleave", () => dropZone.classList.remove("over"));
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  dropZone.classList.remove("over");
  listDroppedFiles(event.dataTransfer).then(startUpload, () =>
    statusElement.replaceChildren("The browser could not read that folder."),
  );
});
stopButton.addEventListener("click", () => batch?.abortController.abort("Stopped."));
// Navigation would abort the upload, so links open in a new tab until it ends.
document.addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  if (batch && link && !link.target) {
    link.target = "_blank";
    dropZone.addEventListener("recordings-sent", () => link.removeAttribute("target"), { once: true });
  }
});
addEventListener("beforeunload", (event) => batch && event.preventDefault());
