// Pointer and keyboard input for a grid of clips. The server renders each page.
import { bindKeys } from "../shared/keys.js";
import { showNotice } from "../shared/notices.js";
import { popFailedTiles, submitAnswer, undoLastAnswer } from "./answers.js";
import { mergeIntoUrl } from "./page-url.js";
import { playClip, stopPlayback, togglePlayback } from "./player.js";

const AUTOPLAY_STORAGE_KEY = "callbox.grid.autoplay";

/** @param {string} selector */
const queryAll = (selector) =>
  [...document.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
const listTiles = () => queryAll(".tile");
const getCurrentTile = () => queryAll(".tile.current")[0];
const isLoading = () => queryAll('.clip-grid[aria-busy="true"]').length > 0;

/** @param {HTMLElement | undefined} tile */
function setCurrentTile(tile) {
  getCurrentTile()?.classList.remove("current");
  tile?.classList.add("current");
}

/** @param {HTMLElement | undefined} tile */
function focusTile(tile) {
  if (!tile) return;
  setCurrentTile(tile);
  tile.focus({ preventScroll: true });
  tile.scrollIntoView({ block: "nearest" });
  if (localStorage.getItem(AUTOPLAY_STORAGE_KEY)) playClip(queryAll(".current .picture")[0]);
  else stopPlayback();
}

/** @param {string} key */
function moveFocus(key) {
  const tiles = listTiles();
  const columnCount = tiles.filter((tile) => tile.offsetTop === tiles[0].offsetTop).length;
  const offset = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columnCount, ArrowDown: columnCount }[key] ?? 0;
  const nextTile = tiles[tiles.indexOf(getCurrentTile()) + offset];
  focusTile(nextTile);
  return Boolean(nextTile);
}

/**
 * @param {HTMLElement[]} targetTiles
 * @param {string} value
 */
function answerTiles(targetTiles, value) {
  const [grid] = queryAll(".clip-grid[data-label]");
  if (!grid || !targetTiles.length || isLoading()) return;
  submitAnswer(grid, targetTiles, value);
  const tiles = listTiles();
  const followingTiles = tiles.slice(tiles.indexOf(targetTiles[0]) + 1);
  const nextTile = [...followingTiles, ...tiles].find((tile) => !tile.dataset.answer);
  if (nextTile) return focusTile(nextTile);
  stopPlayback();
  queryAll("[data-next]")[0]?.scrollIntoView({ block: "nearest" });
}

const listUnansweredTiles = () => queryAll('.tile[data-answer=""]');
const undoAndFocus = () => (isLoading() ? undefined : focusTile(undoLastAnswer()));

/** @param {boolean} loading While true, answers and undo are ignored, because they are intended for the next page. */
function setLoading(loading) {
  for (const grid of queryAll(".clip-grid")) grid.ariaBusy = String(loading);
  for (const button of queryAll("[data-next]")) button.textContent = loading ? "Loading…" : "Next page";
}

let isWaitingForAnswers = false;
/** @type {HTMLElement | undefined} */
let loadErrorNotice;

/** The next page depends on the answers, so it is requested once they are saved. A failed save cancels one attempt. */
async function loadNextPage() {
  const [button] = queryAll("[data-next]");
  if (!button || isWaitingForAnswers) return;
  loadErrorNotice?.remove();
  setLoading(true);
  isWaitingForAnswers = true;
  const [failedTile] = await popFailedTiles();
  isWaitingForAnswers = false;
  if (failedTile) {
    setLoading(false);
    focusTile(failedTile);
  } else if (button.dataset.next) location.assign(mergeIntoUrl(button.dataset.next));
  else button.dispatchEvent(new Event("next-page"));
}

/** @param {Event} event */
const isForNextPage = ({ target }) => target instanceof Element && target.matches("[data-next]");
document.addEventListener("htmx:finally:request", (event) => isForNextPage(event) && setLoading(false));
document.addEventListener("htmx:error", (event) => {
  if (!isForNextPage(event)) return;
  loadErrorNotice = showNotice("The next page could not be loaded. Check the connection and try again.", "error");
});

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  const tile = button?.closest("li");
  if (!button) return;
  if (button.matches(".picture")) {
    if (tile) setCurrentTile(tile);
    togglePlayback(button);
  } else if (tile && button.matches(".answers *")) answerTiles([tile], button.value);
  else if (button.dataset.rest) answerTiles(listUnansweredTiles(), button.dataset.rest);
  else if ("undo" in button.dataset) undoAndFocus();
  else if ("next" in button.dataset) loadNextPage();
});

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement && "autoplay" in target.dataset)) return;
  localStorage.setItem(AUTOPLAY_STORAGE_KEY, target.checked ? "yes" : "");
});

// A spectrogram that fails to load, such as that of a missing file, must not look like silence.
document.addEventListener(
  "error",
  ({ target }) => target instanceof HTMLImageElement && target.closest(".picture")?.classList.add("broken"),
  true,
);

function initializeGrid() {
  if (getCurrentTile() || !listTiles().length) return;
  setCurrentTile(listUnansweredTiles()[0] ?? listTiles()[0]);
  for (const checkbox of document.querySelectorAll("input")) {
    if ("autoplay" in checkbox.dataset) checkbox.checked = Boolean(localStorage.getItem(AUTOPLAY_STORAGE_KEY));
  }
  // Only after "Next page": the first page must not take the focus from a form, or start playback.
  if (document.activeElement === document.body && queryAll("[data-continued]").length) focusTile(getCurrentTile());
}
initializeGrid();
document.addEventListener("htmx:after:swap", initializeGrid);

const group = "Clips";
bindKeys([
  ...["yes", "no", "unsure"].map((value) => ({
    keys: value[0],
    title: `Answer ${value}`,
    group,
    run: () => answerTiles(queryAll(".tile.current"), value),
  })),
  { keys: "Shift+y", title: "The rest are yes", group, run: () => answerTiles(listUnansweredTiles(), "yes") },
  { keys: "Shift+n", title: "The rest are no", group, run: () => answerTiles(listUnansweredTiles(), "no") },
  { keys: ["z", "Ctrl+z"], title: "Undo", group, run: undoAndFocus },
  {
    keys: "Space",
    title: "Play or stop",
    group,
    run: () => (getCurrentTile() ? togglePlayback(queryAll(".current .picture")[0]) : false),
  },
  {
    keys: ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"],
    title: "Move",
    group,
    repeats: true,
    run: (_, key) => moveFocus(key),
  },
  { keys: "Enter", title: "Next page", group, run: loadNextPage },
]);
