// Requests that may return a pending job, and actions that must not run concurrently.

import { api } from "../shared/api.js";
import { notify } from "../shared/notices.js";
import { sleep } from "../shared/sleep.js";
import { formatCount, getErrorMessage } from "../shared/text-format.js";

/** @typedef {{ id: number, status: string, progress: number, problem: string | null, state: Record<string, any> }} Job */

const POLL_INTERVAL_MS = 500;

/**
 * Call `sendRequest` until it returns a result instead of a job. Each job is polled until it ends.
 * @param {() => Promise<any>} sendRequest
 * @param {(job: Job) => void} onWait
 */
export async function requestUntilReady(sendRequest, onWait) {
  for (;;) {
    let response = await sendRequest();
    if (!("progress" in response)) return response;
    while (response.status === "queued" || response.status === "running") {
      onWait(response);
      await sleep(POLL_INTERVAL_MS);
      response = await api("GET", `/jobs/${response.id}`);
    }
    if (response.problem) throw new Error(response.problem);
  }
}

/**
 * Wrap `action` so that calls are ignored while it runs, and an error is shown as a notice.
 * @template {unknown[]} Arguments
 * @param {(...args: Arguments) => Promise<unknown>} action
 */
export function createExclusiveAction(action) {
  let isRunning = false;
  return async (/** @type {Arguments} */ ...args) => {
    if (isRunning) return;
    isRunning = true;
    try {
      await action(...args);
    } catch (error) {
      notify(getErrorMessage(error));
    } finally {
      isRunning = false;
    }
  };
}

/** @param {{ items: unknown[], skipped: number }} response */
export function notifyBoxesCreated({ items, skipped }) {
  const skippedNote = skipped ? ` ${formatCount(skipped, "sound")} had one already.` : "";
  notify(`Made ${formatCount(items.length, "box", "boxes")}.${skippedNote}`, items.length ? "success" : "warning");
}
