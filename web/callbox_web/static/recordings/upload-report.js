// The outcome of each file of an upload. A worker can still fail a recording after it was sent, so it is polled.

import { ApiError, api } from "../shared/api.js";
import { createElement } from "../shared/dom.js";
import { formatCount, formatNumber } from "../shared/text-format.js";

const POLL_INTERVAL_MS = 2000;
const IDS_PER_REQUEST = 100;

export class UploadReport {
  duplicateCount = 0;
  failedCount = 0;
  /** @type {Map<number, import("./file-upload.js").UploadResult>} The new recordings that have not failed, by id. */
  #added = new Map();
  /** @type {Map<string, string[]>} File names by skip reason. */
  #skipped = new Map();
  #isClosed = false;
  #notesElement;
  #skippedElement;
  #rules;

  /**
   * @param {HTMLElement} notesElement
   * @param {HTMLElement} skippedElement
   * @param {import("./file-selection.js").UploadRules} rules
   */
  constructor(notesElement, skippedElement, rules) {
    this.#notesElement = notesElement;
    this.#skippedElement = skippedElement;
    this.#rules = rules;
    notesElement.replaceChildren();
    skippedElement.replaceChildren();
  }

  get fileCount() {
    return this.#added.size + this.duplicateCount + this.failedCount;
  }

  /**
   * @param {string} name
   * @param {import("./file-upload.js").UploadResult} recording
   */
  addRecording(name, recording) {
    if (recording.status === "failed") this.addFailure(name, recording.problem ?? "");
    else if (!recording.duplicate) this.#added.set(recording.id, recording);
    else {
      this.duplicateCount++;
      if (recording.name !== name.normalize())
        this.#notesElement.append(createNote(name, `The same as ${recording.name}.`));
    }
  }

  /**
   * @param {string} name
   * @param {string} message
   */
  addFailure(name, message) {
    this.failedCount++;
    // Failures come first, so that a long list of duplicates does not hide them.
    this.#notesElement.prepend(createNote(name, message));
  }

  /** @param {{name: string, reason: string}[]} files */
  addSkipped(files) {
    for (const { name, reason } of files) {
      if (!this.#skipped.has(reason)) this.#skipped.set(reason, []);
      this.#skipped.get(reason)?.push(name);
    }
    const unsupportedReasons = Object.values(this.#rules.unsupportedSuffixes);
    const groups = [...this.#skipped].map(([reason, names]) =>
      createElement(
        "details",
        { open: unsupportedReasons.includes(reason) },
        createElement(
          "summary",
          {},
          createElement("strong", {}, `${formatNumber(names.length)} left out:`),
          ` ${this.#rules.skipMessages[reason]}`,
        ),
        createElement("p", { className: "file-names", tabIndex: 0 }, names.join("\n")),
      ),
    );
    this.#skippedElement.replaceChildren(...groups.sort((a, b) => Number(b.open) - Number(a.open)));
  }

  formatSummary() {
    // A compressed file has no duration until a worker has decoded it.
    const undecodedCount = [...this.#added.values()].filter(({ duration_s }) => duration_s === null).length;
    const skippedCount = [...this.#skipped.values()].reduce((sum, names) => sum + names.length, 0);
    const sentences = [
      `${formatCount(this.#added.size - undecodedCount, "recording")} added.`,
      undecodedCount && `${formatNumber(undecodedCount)} waiting to be decoded.`,
      this.duplicateCount && `${formatNumber(this.duplicateCount)} already in the project.`,
      this.failedCount && `${formatNumber(this.failedCount)} failed.`,
      skippedCount && `${formatNumber(skippedCount)} left out.`,
    ];
    return sentences.filter(Boolean).join(" ");
  }

  /**
   * Poll until no added recording is `processing`, or until `close` is called.
   * @param {string} projectId
   * @param {() => void} onUpdate
   */
  async pollRecordings(projectId, onUpdate) {
    for (let ids = this.#getProcessingIds(); ids.length; ids = this.#getProcessingIds()) {
      const query = new URLSearchParams(ids.map((id) => ["recording_ids", String(id)]));
      try {
        const { items } = await api("GET", `/projects/${projectId}/recordings?${query}`);
        if (this.#isClosed) return;
        // An id without an item was deleted meanwhile.
        for (const id of ids) this.#added.delete(id);
        for (const recording of items) this.addRecording(recording.name, recording);
        onUpdate();
        if (items.every((/** @type {{status: string}} */ { status }) => status !== "processing")) continue;
      } catch (error) {
        if (this.#isClosed || (error instanceof ApiError && error.status < 500)) return;
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    }
  }

  close() {
    this.#isClosed = true;
  }

  /** Workers take recordings in id order, so the lowest ids change first. */
  #getProcessingIds() {
    const ids = [...this.#added.values()].filter(({ status }) => status === "processing").map(({ id }) => id);
    return ids.sort((a, b) => a - b).slice(0, IDS_PER_REQUEST);
  }
}

/**
 * @param {string} name
 * @param {string} text
 */
function createNote(name, text) {
  return createElement("li", {}, createElement("strong", {}, name), ` ${text}`);
}
