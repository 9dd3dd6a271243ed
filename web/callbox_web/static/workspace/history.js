import { Emitter } from "../shared/emitter.js";
import { notify } from "../shared/notices.js";
import { formatCount, getErrorMessage } from "../shared/text-format.js";

const MAX_STEPS = 500;
const MAX_STORED_CHARACTERS = 200_000;

/**
 * A step's `data` is passed to the handler that is registered for its `kind`.
 * @typedef {{ title: string, kind: string, data: any }} Step
 * @typedef {"undo" | "redo"} Direction
 */

/** @typedef {{ change: null }} HistoryEvents */

/**
 * The undo and redo stacks of one recording. They persist in session storage across reloads and navigation.
 * @extends {Emitter<HistoryEvents>}
 */
export class History extends Emitter {
  /** @type {Record<Direction, Step[]>} */
  steps = { undo: [], redo: [] };
  /** @type {Map<string, (data: any, direction: Direction) => unknown>} */
  handlers = new Map();
  /** @type {import("./types.js").StoredBox[]} The server does not list deleted boxes, and undo needs them. */
  deleted = [];
  #operationQueue = Promise.resolve();

  /** @param {string | null} scope The key under which the steps are stored, or null to keep them in memory only. */
  constructor(scope) {
    super();
    if (scope === null) return;
    Object.assign(this, new Map(readStoredHistories()).get(scope));
    addEventListener("pagehide", () => {
      // Only the last five recordings are stored, because the session storage quota is small.
      const otherHistories = readStoredHistories()
        .filter(([name]) => name !== scope)
        .slice(-4);
      sessionStorage.setItem("callbox.history", JSON.stringify([...otherHistories, [scope, this.#getStorableState()]]));
    });
  }

  /** Return the most recent steps that fit in `MAX_STORED_CHARACTERS`, with the deleted boxes that they refer to. */
  #getStorableState() {
    for (let stepCount = MAX_STEPS; stepCount > 0; stepCount = Math.floor(stepCount / 2)) {
      const steps = { undo: this.steps.undo.slice(-stepCount), redo: this.steps.redo.slice(-stepCount) };
      const json = JSON.stringify(steps);
      if (json.length > MAX_STORED_CHARACTERS) continue;
      return { steps, deleted: this.deleted.filter(({ uuid }) => json.includes(uuid)) };
    }
    return {};
  }

  /** @param {Step} step A step that has just been applied. */
  add(step) {
    this.steps = { undo: [...this.steps.undo.slice(1 - MAX_STEPS), step], redo: [] };
    this.emit("change", null);
  }

  /** @param {Step} step A step that had no effect. An undo that is already queued for it consumes it first. */
  discardStep(step) {
    this.#operationQueue = this.#operationQueue.then(() => {
      this.#removeStep(step);
      this.emit("change", null);
    });
  }

  /** @param {Promise<unknown>} loading Loads the data that the restored steps act on. */
  waitFor(loading) {
    this.#operationQueue = Promise.allSettled([loading]).then(() => {});
  }

  /** @param {Direction} direction */
  replayStep(direction) {
    this.#operationQueue = this.#operationQueue.then(() => this.#applyLastStep(direction));
    return this.#operationQueue;
  }

  /** @param {Direction} direction */
  async #applyLastStep(direction) {
    const step = this.steps[direction].at(-1);
    if (!step) return;
    try {
      await this.handlers.get(step.kind)?.(step.data, direction);
      this.#removeStep(step);
      this.steps[direction === "undo" ? "redo" : "undo"].push(step);
    } catch (error) {
      notify(`Could not ${direction} “${step.title}”. ${getErrorMessage(error)}`);
    }
    this.emit("change", null);
  }

  /** @param {Step} step */
  #removeStep(step) {
    const [undo, redo] = [this.steps.undo, this.steps.redo].map((steps) => steps.filter((other) => other !== step));
    this.steps = { undo, redo };
  }
}

/** @returns {[scope: string, state: Partial<Pick<History, "steps" | "deleted">>][]} */
function readStoredHistories() {
  return JSON.parse(sessionStorage.getItem("callbox.history") ?? "[]");
}

/** @param {number} skippedCount The number of boxes that an undo skipped because they have later edits. */
export function notifySkippedBoxes(skippedCount) {
  if (skippedCount)
    notify(`${formatCount(skippedCount, "box was", "boxes were")} changed since, and left that way.`, "warning");
}
