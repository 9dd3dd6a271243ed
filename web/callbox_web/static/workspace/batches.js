/** @import { Boxes } from "./boxes.js" */
/** @import { Direction, History } from "./history.js" */
/** @import { Outbox } from "./outbox.js" */
import { api } from "../shared/api.js";
import { Emitter } from "../shared/emitter.js";
import { notifySkippedBoxes } from "./history.js";

const STEP_KIND = "batch";

/**
 * @typedef {object} Batch
 * @property {number | null} batch_id The id to undo next: undoing an undo redoes. Null until the server responds.
 * @property {any} [about] JSON data that the panel receives in the `replay` event.
 */

/** @typedef {{ replay: { about: any, direction: Direction } }} BatchesEvents */

/**
 * Records other panels' server-side batches of annotation changes as steps in the page's undo history.
 * @extends {Emitter<BatchesEvents>}
 */
export class Batches extends Emitter {
  /** @type {WeakMap<Batch, Promise<unknown>>} */
  #pendingActions = new WeakMap();
  #dependencies;

  /** @param {{ history: History, outbox: Outbox, boxes: Boxes }} dependencies */
  constructor(dependencies) {
    super();
    this.#dependencies = dependencies;
    dependencies.history.handlers.set(STEP_KIND, (batch, direction) => this.#replay(batch, direction));
  }

  /**
   * Run `action` as an undo step. The step is added first, so that an early undo waits for it and not the previous one.
   * @template T
   * @param {{ title: string, about?: unknown }} step
   * @param {(batch: Batch) => Promise<T>} action Sets `batch_id`. If it does not, the step is discarded.
   */
  async runUndoable({ title, about }, action) {
    /** @type {Batch} */
    const batch = { batch_id: null, about };
    const step = { title, kind: STEP_KIND, data: batch };
    this.#dependencies.history.add(step);
    const result = action(batch);
    this.#pendingActions.set(batch, Promise.allSettled([result]));
    try {
      return await result;
    } finally {
      if (batch.batch_id === null) this.#dependencies.history.discardStep(step);
    }
  }

  /**
   * @param {Batch} batch
   * @param {Direction} direction
   */
  async #replay(batch, direction) {
    await this.#pendingActions.get(batch);
    if (batch.batch_id === null) return;
    await this.#dependencies.outbox.waitUntilIdle();
    const { batch_id, kept: skippedCount } = await api("POST", `/batches/${batch.batch_id}/undo`);
    await this.#dependencies.boxes.reload();
    // Updated last: after a failure the same request is retried, and the server applies it once.
    batch.batch_id = batch_id;
    notifySkippedBoxes(skippedCount);
    this.emit("replay", { about: batch.about, direction });
  }
}
