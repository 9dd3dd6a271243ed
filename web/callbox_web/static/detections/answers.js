// Answers are displayed optimistically and saved in order. An answer whose request fails is rolled back.

import { ApiError, api } from "../shared/api.js";
import { findElement } from "../shared/dom.js";
import { showNotice } from "../shared/notices.js";
import { getErrorMessage } from "../shared/text-format.js";

/** @typedef {{ tiles: HTMLElement[], previousAnswers: string[], batch_id?: number }} AnswerStep */

/** @type {AnswerStep[]} */
let undoStack = [];
let requestQueue = Promise.resolve();
let pendingCount = 0;
/** @type {Set<HTMLElement>} Clips whose answer or undo was not saved, and which have not been answered since. */
const failedTiles = new Set();
/** @type {WeakMap<HTMLElement, number>} The batch of each clip's last answer from this page. */
const savedBatchIds = new WeakMap();
/** @type {WeakMap<HTMLElement, HTMLElement>} The error notice of each clip's last failed request. */
const errorNotices = new WeakMap();

addEventListener("beforeunload", (event) => pendingCount && event.preventDefault());

/** Wait for all pending answers, then return and clear the tiles whose requests failed. */
export async function popFailedTiles() {
  await requestQueue;
  const tiles = [...failedTiles];
  failedTiles.clear();
  return tiles;
}

/**
 * @param {HTMLElement} grid
 * @param {HTMLElement[]} tiles
 * @param {string} answer
 */
export function submitAnswer(grid, tiles, answer) {
  /** @type {AnswerStep} */
  const step = { tiles, previousAnswers: tiles.map((tile) => tile.dataset.answer ?? "") };
  undoStack = [...undoStack.filter((earlier) => earlier.tiles[0].isConnected), step];
  for (const tile of tiles) renderAnswer(tile, answer);
  // Read before queuing, so that an answer given before a conflict is displayed cannot overwrite it.
  const seenBatchIds = tiles.map(({ dataset }) => Number(dataset.seenBatch));
  enqueueRequest(
    tiles,
    async () => {
      // The id is stable across a rename. A label that the first answer creates has no id until then.
      const labelIdField = findElement(grid, "[name=label_id]", HTMLInputElement);
      const label = labelIdField.value ? { label_id: Number(labelIdField.value) } : { label: grid.dataset.label };
      const clips = tiles.map((tile, index) => ({
        recording_id: Number(tile.dataset.recording),
        start_s: Number(tile.dataset.start),
        end_s: Number(tile.dataset.end),
        answer,
        seen_batch_id: Math.max(seenBatchIds[index], savedBatchIds.get(tile) ?? 0),
      }));
      const seen_part_ids = JSON.parse(grid.dataset.partIds ?? "[]");
      const body = { ...label, clips, seen_part_ids, blind: grid.dataset.blind === "true" };
      const response = await api("POST", `/projects/${grid.dataset.project}/answers`, body);
      step.batch_id = response.batch_id;
      for (const tile of tiles) savedBatchIds.set(tile, response.batch_id);
      labelIdField.value = response.label_id;
    },
    (error) => {
      undoStack = undoStack.filter((other) => other !== step);
      restoreAnswers(step);
      if (error instanceof ApiError) showConflicts(tiles, error.problem.conflicts ?? []);
    },
  );
}

/**
 * Display the newer answers that caused a conflict. The next answer on such a clip replaces them.
 * @param {HTMLElement[]} tiles
 * @param {{recording_id: number, start_s: number, answer: string, seen_batch_id: number}[]} conflicts
 */
function showConflicts(tiles, conflicts) {
  for (const tile of tiles) {
    const { recording, start } = tile.dataset;
    const conflict = conflicts.find(
      (clip) => clip.recording_id === Number(recording) && clip.start_s === Number(start),
    );
    if (!conflict) continue;
    renderAnswer(tile, conflict.answer);
    tile.dataset.seenBatch = String(conflict.seen_batch_id);
  }
}

/** Undo the last answer on this page, and return its first tile. */
export function undoLastAnswer() {
  const step = undoStack.at(-1)?.tiles[0].isConnected ? undoStack.pop() : undefined;
  if (!step) return undefined;
  const redoState = { tiles: step.tiles, previousAnswers: step.tiles.map((tile) => tile.dataset.answer ?? "") };
  restoreAnswers(step);
  enqueueRequest(
    step.tiles,
    async () => step.batch_id && api("POST", `/batches/${step.batch_id}/undo`),
    () => {
      undoStack.push(step);
      restoreAnswers(redoState);
    },
  );
  return step.tiles[0];
}

/**
 * @param {HTMLElement[]} tiles
 * @param {() => Promise<unknown>} request
 * @param {(error: unknown) => void} rollBack
 */
function enqueueRequest(tiles, request, rollBack) {
  pendingCount += 1;
  updateUndoButton();
  requestQueue = requestQueue.then(async () => {
    try {
      await request();
      for (const tile of tiles) {
        failedTiles.delete(tile);
        errorNotices.get(tile)?.remove();
      }
    } catch (error) {
      const notice = showNotice(`That was not saved. ${getErrorMessage(error)}`, "error");
      for (const tile of tiles) {
        failedTiles.add(tile);
        errorNotices.set(tile, notice);
      }
      rollBack(error);
    }
    pendingCount -= 1;
    updateUndoButton();
    if (!pendingCount) document.body.dispatchEvent(new Event("answers-saved"));
  });
}

function updateUndoButton() {
  document.querySelector("[data-undo]")?.toggleAttribute("disabled", !undoStack.at(-1)?.tiles[0].isConnected);
}

/** @param {AnswerStep} step */
function restoreAnswers({ tiles, previousAnswers }) {
  for (const [index, tile] of tiles.entries()) renderAnswer(tile, previousAnswers[index]);
}

/**
 * @param {HTMLElement} tile
 * @param {string} answer
 */
function renderAnswer(tile, answer) {
  tile.dataset.answer = answer;
  for (const button of tile.querySelectorAll(".answers button")) {
    button.ariaPressed = String(button.getAttribute("value") === answer);
  }
}
