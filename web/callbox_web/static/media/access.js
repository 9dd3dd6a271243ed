// Polls the media keys of the recordings on the page, so that it discards spectrograms and audio once they are muted.
import { ApiError, api } from "../shared/api.js";

/**
 * @typedef {{ key: string, is_restricted: boolean }} MediaKey
 * @typedef {{ getKey: (recordingId: number) => MediaKey | undefined, projectKey: string }} MediaKeys
 * `getKey` returns undefined for a recording that the poll did not include.
 * @typedef {{ getRecordingIds: () => number[], update: (keys: MediaKeys) => void }} Subscriber
 */

const POLL_INTERVAL_MS = 2000;
const TIMEOUT_MS = 30_000;
// The route's limit.
const MAX_RECORDING_IDS = 200;
/** @type {MediaKey} After a logout, the removal of the member or the deletion of the recording. */
const DENIED = { key: "denied", is_restricted: true };

/** @type {Set<Subscriber>} */
const subscribers = new Set();
/** @type {Set<Subscriber>} The subscribers that need a poll even while no recording is on the page. */
const projectSubscribers = new Set();
let pendingPoll = Promise.resolve();

/**
 * @param {Subscriber} subscriber
 * @param {AbortSignal} [signal] Unsubscribes.
 */
export function subscribeToMediaKeys(subscriber, signal) {
  subscribers.add(subscriber);
  signal?.addEventListener("abort", () => subscribers.delete(subscriber));
}

/**
 * Call `onChange` whenever the key of `recording` differs from the last one.
 * @param {{ id: number, media_key: string }} recording
 * @param {AbortSignal} signal
 * @param {(key: string) => void} onChange
 */
export function watchRecordingKey(recording, signal, onChange) {
  let lastKey = recording.media_key;
  /** @param {MediaKeys} keys */
  const update = ({ getKey }) => {
    const key = getKey(recording.id)?.key ?? lastKey;
    if (key === lastKey) return;
    lastKey = key;
    onChange(key);
  };
  subscribeToMediaKeys({ getRecordingIds: () => [recording.id], update }, signal);
}

/** @param {() => void} onChange Called when the user's muted spans change anywhere in the project. */
export function watchProjectKey(onChange) {
  /** @type {string | undefined} */
  let lastKey;
  /** @param {MediaKeys} keys */
  const update = ({ projectKey }) => {
    if (lastKey !== undefined && projectKey !== lastKey) onChange();
    lastKey = projectKey;
  };
  const subscriber = { getRecordingIds: () => [], update };
  subscribeToMediaKeys(subscriber);
  projectSubscribers.add(subscriber);
  refreshMediaKeys();
}

/** Poll now. Polls run in sequence, so an old response cannot overwrite a newer one. */
export function refreshMediaKeys() {
  pendingPoll = pendingPoll.then(pollMediaKeys).catch(reportError);
  return pendingPoll;
}

async function pollMediaKeys() {
  const { projectId } = document.body.dataset;
  const allIds = new Set([...subscribers].flatMap((subscriber) => subscriber.getRecordingIds()));
  if (!projectId || (!allIds.size && !projectSubscribers.size)) return;
  const recordingIds = [...allIds];
  const keys = new Map(recordingIds.map((id) => [id, DENIED]));
  let projectKey = DENIED.key;
  try {
    do {
      const query = new URLSearchParams(recordingIds.splice(0, MAX_RECORDING_IDS).map((id) => ["ids", String(id)]));
      const options = { signal: AbortSignal.timeout(TIMEOUT_MS) };
      const response = await api("GET", `/projects/${projectId}/media-keys?${query}`, undefined, options);
      for (const item of response.items) keys.set(item.recording_id, item);
      projectKey = response.project_key;
    } while (recordingIds.length);
  } catch (error) {
    // A network or server error does not imply a loss of access, and the next poll retries.
    if (!(error instanceof ApiError && [401, 403, 404].includes(error.status))) return;
  }
  for (const subscriber of subscribers) subscriber.update({ getKey: (id) => keys.get(id), projectKey });
}

async function pollForever() {
  await refreshMediaKeys();
  setTimeout(pollForever, POLL_INTERVAL_MS);
}

setTimeout(pollForever, POLL_INTERVAL_MS);
// Browsers throttle the timers of a hidden tab.
document.addEventListener("visibilitychange", () => document.hidden || refreshMediaKeys());
