// Gives other panels, such as the maps, access to the spectrogram of their page.

/**
 * @typedef {object} Workspace
 * @property {import("../spectrogram/spectrogram.js").Spectrogram} spectrogram
 * @property {import("./boxes.js").Boxes} boxes
 * @property {import("./labels.js").Labels} labels
 * @property {import("./reviews.js").Reviews} [reviews] Not in the queue.
 * @property {import("./batches.js").Batches} [batches] Not in the queue.
 */

/** @type {((workspace: Workspace) => void)[]} */
const listeners = [];
/** @type {Workspace | null} */
let currentWorkspace = null;

/**
 * Call `listener` once the page's workspace is ready, and on the queue page again for every clip.
 * `spectrogram.signal` aborts when a clip is closed.
 * @param {(workspace: Workspace) => void} listener
 */
export function whenWorkspace(listener) {
  listeners.push(listener);
  if (currentWorkspace) listener(currentWorkspace);
}

/** @param {Workspace} workspace */
export function publishWorkspace(workspace) {
  currentWorkspace = workspace;
  for (const listener of listeners) listener(workspace);
}
