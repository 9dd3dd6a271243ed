/** @import { Outbox } from "./outbox.js" */
/** @import { Workspace } from "./context.js" */
import { findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";
import { notify } from "../shared/notices.js";
import { releaseFocusAfterChoice } from "../spectrogram/focus.js";

const STORAGE_KEY = "callbox.file-list";
const WIDE_SCREEN_QUERY = "(min-width: 1500px)";
const REFRESH_DELAY_MS = 700;
const PROBE_TIMEOUT_MS = 10_000;

/**
 * Connect the list of recordings: opening, closing and navigation. The server filters and paginates it.
 * @param {HTMLElement} root
 * @param {Outbox} outbox
 */
export function connectFileList(root, outbox) {
  const panel = findElement(root, ".file-panel", HTMLElement);
  const toggleButton = findElement(root, "[data-action=files]", HTMLElement);
  const setOpen = (/** @type {boolean} */ isOpen) => {
    panel.hidden = !isOpen;
    toggleButton.ariaExpanded = String(isOpen);
    const [list, currentItem] = [panel.querySelector("ul"), panel.querySelector("[aria-current]")];
    if (isOpen && list && currentItem instanceof HTMLElement)
      list.scrollTop = currentItem.offsetTop - list.clientHeight / 2;
  };
  const toggleList = () => {
    setOpen(Boolean(panel.hidden));
    localStorage.setItem(STORAGE_KEY, String(!panel.hidden));
    scheduleRefresh();
  };
  setOpen(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? String(matchMedia(WIDE_SCREEN_QUERY).matches)));
  toggleButton.onclick = toggleList;

  // The filters are written to the URL, so that a reload preserves them.
  const form = findElement(panel, "form", HTMLFormElement);
  releaseFocusAfterChoice(form);
  form.addEventListener("input", () => {
    const url = new URL(location.href);
    for (const [name, value] of new FormData(form)) {
      if (value) url.searchParams.set(name, String(value));
      else url.searchParams.delete(name);
    }
    history.replaceState(history.state, "", url);
  });

  let [isStale, refreshTimer] = [false, 0];

  function scheduleRefresh() {
    clearTimeout(refreshTimer);
    if (isStale && !panel.hidden && !outbox.waiting.length) refreshTimer = setTimeout(refreshList, REFRESH_DELAY_MS);
  }

  /** Unlike an htmx request, this keeps the scroll position and the focus, and shows no error. */
  async function refreshList() {
    const list = findElement(panel, "#file-list", HTMLElement);
    isStale = false;
    const html = await fetch(list.dataset.url ?? "")
      .then((response) => response.text())
      .catch(() => "");
    const replacement = new DOMParser().parseFromString(html, "text/html").getElementById("file-list");
    isStale ||= !replacement;
    if (!replacement || !list.isConnected) return;
    const { scrollTop } = findElement(list, "ul", HTMLElement);
    const focusedIndex = [...list.querySelectorAll("a, button")].findIndex((control) => control.matches(":focus"));
    // The element stays, because it is the swap target of any filter request that is in flight.
    for (const name of Object.keys(list.dataset)) delete list.dataset[name];
    Object.assign(list.dataset, replacement.dataset);
    list.replaceChildren(...replacement.childNodes);
    /** @type {any} */ (window).htmx.process(list);
    findElement(list, "ul", HTMLElement).scrollTop = scrollTop;
    /** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll("a, button"))[focusedIndex]?.focus({
      preventScroll: true,
    });
  }

  /** @param {Required<Workspace>} workspace */
  function refreshOnChange({ boxes, reviews }) {
    let previousState = "";
    const checkState = () => {
      const state = JSON.stringify([
        boxes.all.filter((box) => box.status !== "overruled").map((box) => box.label_id),
        reviews.all.map(({ uuid }) => uuid),
        reviews.muted,
      ]);
      isStale ||= state !== previousState;
      previousState = state;
      scheduleRefresh();
    };
    boxes.on("change", checkState);
    reviews.on("change", checkState);
  }

  /** @param {string} url Opened only if the server responds: the browser's error page would replace this one. */
  async function openRecording(url) {
    await outbox.waitUntilIdle();
    if (outbox.blockedBy !== "network" && (await isServerReachable())) location.assign(url);
    else notify("The server cannot be reached, so this recording stays open. Your edits are kept.", "warning");
  }
  panel.addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    openRecording(link.href);
  });

  /** @param {"previous" | "next"} direction */
  async function openAdjacent(direction) {
    const url = findElement(panel, "#file-list", HTMLElement).dataset[direction];
    if (!url) return notify(`This is the ${direction === "next" ? "last" : "first"} recording in the list.`, "");
    await openRecording(url);
  }
  for (const direction of /** @type {const} */ (["previous", "next"])) {
    findElement(root, `[data-action=${direction}]`, HTMLElement).onclick = () => openAdjacent(direction);
  }
  bindKeys([
    {
      group: "Recordings",
      keys: ["p", "n"],
      title: "Previous, next recording",
      run: (_, key) => openAdjacent(key === "n" ? "next" : "previous"),
    },
    { group: "Recordings", keys: "f", title: "Show or hide the list", run: toggleList },
  ]);
  return { step: openAdjacent, refreshOnChange };
}

function isServerReachable() {
  return fetch("/healthz", { cache: "no-store", signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) }).then(
    (response) => response.ok,
    () => false,
  );
}
