// Reloads a page's `img` and `audio` elements, and the page itself, when the user's access to them may have changed.
/** @import { MediaKeys } from "./access.js" */
import { subscribeToMediaKeys } from "./access.js";

const MEDIA_URL = /\/api\/v1\/recordings\/(\d+)\/(?:spectrogram|audio)\?/;

/** @type {Set<HTMLAudioElement>} */
const detachedPlayers = new Set();
/** @type {Map<number, string>} By recording id. */
const previousKeys = new Map();

/** Create an audio element that is not in the document, and that is stopped when its recording is muted. */
export function createAudioPlayer() {
  const player = new Audio();
  detachedPlayers.add(player);
  return player;
}

function findMediaElements() {
  return [...document.images, ...document.querySelectorAll("audio"), ...detachedPlayers].flatMap((element) => {
    const match = element.src.match(MEDIA_URL);
    return match ? [{ element, recordingId: Number(match[1]) }] : [];
  });
}

/** @param {MediaKeys} keys */
function reloadStaleElements({ getKey }) {
  const elements = findMediaElements();
  for (const { element, recordingId } of elements) {
    const current = getKey(recordingId);
    if (!current) continue;
    const url = new URL(element.src);
    const loadedKey = url.searchParams.get("key");
    const hasChanged = current.key !== (loadedKey ?? previousKeys.get(recordingId) ?? current.key);
    // An image without a key may predate the first poll, or come from the document's own image cache.
    const isUnverified = element instanceof HTMLImageElement && loadedKey === null && current.is_restricted;
    if (!hasChanged && !isUnverified) continue;
    // A new URL also stops playback and discards the buffer.
    url.searchParams.set("key", current.key);
    element.src = url.href;
  }
  for (const { recordingId } of elements) {
    const current = getKey(recordingId);
    if (current) previousKeys.set(recordingId, current.key);
  }
}

subscribeToMediaKeys({
  getRecordingIds: () => findMediaElements().map(({ recordingId }) => recordingId),
  update: reloadStaleElements,
});

// Some browsers put a page into the back/forward cache despite `Cache-Control: no-store`.
addEventListener("pagehide", ({ persisted }) => {
  if (persisted) document.documentElement.hidden = true;
});
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) location.reload();
});
