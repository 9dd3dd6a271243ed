// The queue page. It displays server-rendered clips one at a time, and sends the answers in order in the background.
/** @import { Label } from "../workspace/types.js" */
/** @import { ClipProgress } from "./clip.js" */
import { api } from "../shared/api.js";
import { createElement, findElement } from "../shared/dom.js";
import { bindKeys, showShortcutHelp } from "../shared/keys.js";
import { notify } from "../shared/notices.js";
import { formatTime } from "../spectrogram/format.js";
import { Settings } from "../spectrogram/settings.js";
import { Labels } from "../workspace/labels.js";
import { Outbox } from "../workspace/outbox.js";
import { connectSaveStatus } from "../workspace/save-status.js";
import { showChoiceDialog } from "./choice-dialog.js";
import { Clip } from "./clip.js";

const POLL_INTERVAL_MS = 1500;
// A renewal also reports a new plan, so it is sent much more often than the lease requires.
const MAX_RENEWAL_INTERVAL_MS = 20_000;
// An answer within this time of a clip's replacement was intended for the removed clip.
const REACTION_TIME_MS = 1000;

const root = findElement(document, "#queue", HTMLElement);
const clipContainer = findElement(root, "#clips", HTMLElement);
/** @type {{ project_id: number, labels: Label[], user: string, outbox: string, labels_key: string, lease_s: number }} */
const pageData = JSON.parse(root.dataset.page ?? "");
const labels = new Labels(pageData.project_id, pageData.labels, { persist: false });
const settings = new Settings(String(pageData.project_id));
// Answers apply to the project's analysis channel.
settings.set({ channel: null }, { persist: false });
const services = { labels, settings, outbox: new Outbox(pageData.outbox), user: pageData.user };

/** @type {Clip[]} The first is displayed. */
let clips = [];
/** @type {Clip | undefined} */
let openClip;
/** @type {Set<number>} The offers whose answers are in flight. */
const inFlightOfferIds = new Set();
/** @type {Set<{ saved: boolean }>} The in-flight answers in order, except those with a queued undo. */
const undoableOutcomes = new Set();
/** @type {Map<number, ClipProgress>} */
const progressByOfferId = new Map();
/** @type {number[]} In order of submission from this page. An undo applies to these before another tab's. */
const submittedOfferIds = [];
let replacedAtMs = -Infinity;
let pendingUndoCount = 0;
let requestQueue = Promise.resolve();
let pollTimer = 0;
let hasAnswered = false;

const answerCounter = findElement(root, ".answer-count", HTMLElement);
const notice = findElement(root, ".queue-notice", HTMLElement);
const autoplayCheckbox = findElement(root, "[name=autoplay]", HTMLInputElement);
autoplayCheckbox.checked = localStorage.getItem("callbox.autoplay") !== "false";
autoplayCheckbox.onchange = () => localStorage.setItem("callbox.autoplay", String(autoplayCheckbox.checked));

connectSaveStatus(root, services.outbox, labels);
findElement(root, "[data-action=keys]", HTMLElement).onclick = showShortcutHelp;
root.addEventListener(
  "click",
  ({ target }) => target instanceof Element && target.closest("[data-action=undo]") && undoLastAnswer(),
);
bindKeys([{ group: "Queue", keys: "z", title: "Undo the last answer", run: undoLastAnswer }]);
addEventListener("beforeunload", (event) => inFlightOfferIds.size && event.preventDefault());
setInterval(renewLeases, Math.min(MAX_RENEWAL_INTERVAL_MS, (pageData.lease_s * 1000) / 3));
addEventListener("online", renewLeases);
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  if (clips.length) renewLeases();
  else enqueueRequest(fetchMoreClips);
});
registerRenderedClips("last");

/**
 * Register the clips that the server has just rendered, and display the first clip or else the empty state.
 * @param {"first" | "last"} insertAt
 */
function registerRenderedClips(insertAt) {
  for (const element of /** @type {NodeListOf<HTMLElement>} */ (clipContainer.querySelectorAll(".clip"))) {
    if (clips.some((clip) => clip.element === element)) continue;
    const { id, labels_key, ticks } = JSON.parse(element.dataset.clip ?? "");
    if (inFlightOfferIds.has(id) || clips.some(({ offer }) => offer.id === id)) {
      element.remove();
      continue;
    }
    if (labels_key !== pageData.labels_key) labels.reload().then(() => Object.assign(pageData, { labels_key }));
    const progress = progressByOfferId.get(id) ?? {
      ticks: new Map(),
      drawnUuids: new Set(),
      isPainted: false,
      isRestored: false,
    };
    if (!progress.ticks.size) progress.ticks = new Map(ticks);
    progress.isRestored = insertAt === "first";
    progressByOfferId.set(id, progress);
    const clip = new Clip(element, services, progress);
    clips = insertAt === "first" ? [clip, ...clips] : [...clips, clip];
  }
  for (const element of /** @type {NodeListOf<HTMLElement>} */ (clipContainer.querySelectorAll("[data-status]"))) {
    /** @type {{ answers: string, notice: string | null, lost: Record<string, string> }} */
    const status = JSON.parse(element.dataset.status ?? "");
    answerCounter.textContent = status.answers;
    for (const clip of clips) if (clip.offer.id in status.lost) removeLostClip(clip, status.lost[clip.offer.id]);
    if (status.notice) notice.textContent = status.notice;
    element.remove();
  }
  const emptyStates = [...clipContainer.querySelectorAll(".empty")];
  const emptyState = clips.length ? null : emptyStates.pop();
  for (const stale of emptyStates) stale.remove();
  emptyState?.classList.add("current");
  clearTimeout(pollTimer);
  if (emptyState?.hasAttribute("data-waiting"))
    pollTimer = setTimeout(() => enqueueRequest(fetchMoreClips), POLL_INTERVAL_MS);
  openFirstClip();
}

function openFirstClip() {
  // Keys pressed during an undo are intended for the clip that it restores, so no clip is open until then.
  const getFirstClip = () => (pendingUndoCount ? undefined : clips[0]);
  clipContainer.ariaBusy = String(pendingUndoCount > 0);
  if (getFirstClip() === openClip) return;
  // Recreating a clip that an undo has displaced unbinds its shortcuts.
  clips = clips.map((clip) => (clip === openClip ? recreateClip(clip) : clip));
  openClip = getFirstClip();
  if (!openClip) return;
  const clip = openClip;
  clip.element.classList.add("current");
  clip.open((action) => submitClip(clip, action));
  // Browsers allow audio playback only after a user gesture.
  if (autoplayCheckbox.checked && hasAnswered) clip.spectrogram.player.play(clip.region);
}

/** @param {Clip} clip */
function recreateClip(clip) {
  clip.spectrogram.destroy();
  clip.element.classList.remove("current");
  clipContainer.append(clip.element);
  return new Clip(clip.element, services, clip.progress);
}

/** @param {Clip} clip */
function removeClip(clip) {
  clip.spectrogram.destroy();
  clip.element.remove();
  clips = clips.filter((other) => other !== clip);
}

/**
 * Remove a clip whose lease is lost, unless it has user input.
 * @param {Clip} clip
 * @param {string} reason
 */
function removeLostClip(clip, reason) {
  if (clip === openClip) {
    const title = `${findElement(clip.element, "h1", HTMLElement).textContent} at ${formatTime(clip.offer.start_s)}`;
    notice.textContent = clip.hasInput
      ? `${reason} You can still save your answer, or skip it.`
      : `${title} was taken off this page. ${reason}`;
  }
  if (clip.hasInput) return;
  if (clip === openClip) replacedAtMs = performance.now();
  progressByOfferId.delete(clip.offer.id);
  removeClip(clip);
}

/**
 * Return the offer, or null on failure. It sends no Idempotency-Key, which would replay an outdated offer.
 * @param {number} offerId
 */
function renewLease(offerId) {
  return api("POST", `/queue/${offerId}/renew`, undefined, {}).catch(() => null);
}

/** Renew the leases of the page's clips, and replace the clips whose leases are lost. */
async function renewLeases() {
  for (const clip of clips) {
    // The next renewal retries a failed one, and the server accepts a late answer in any case.
    const offer = await renewLease(clip.offer.id);
    if (!offer?.notice || !clips.includes(clip)) continue;
    removeLostClip(clip, offer.notice);
    openFirstClip();
    if (!clips.includes(clip)) enqueueRequest(fetchMoreClips);
  }
}

/**
 * @param {Clip} clip
 * @param {"answer" | "skip"} action
 * @param {number} version The version of the stored answer that this one may replace.
 */
function submitClip(clip, action, version = clip.offer.version) {
  const { id } = clip.offer;
  if (performance.now() - replacedAtMs < REACTION_TIME_MS) {
    return notify("Not saved: another clip has just replaced the one that you were looking at.", "warning");
  }
  const listIds = (/** @type {boolean} */ sure) => [...clip.ticks.keys()].filter((id) => clip.ticks.get(id) === sure);
  const shownLabelIds = JSON.stringify(clip.shownLabelIds);
  const answer = { action, present: listIds(true), unsure: listIds(false), shown: shownLabelIds, version };
  notice.textContent = "";
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  const outcome = { saved: false };
  inFlightOfferIds.add(id);
  undoableOutcomes.add(outcome);
  hasAnswered = true;
  removeClip(clip);
  openFirstClip();

  enqueueRequest(async () => {
    const status = await postForm(`/queue/${id}`, { ...answer, loaded: listLoadedOfferIds(id) });
    outcome.saved = status === 200;
    inFlightOfferIds.delete(id);
    undoableOutcomes.delete(outcome);
    if (outcome.saved) {
      submittedOfferIds.push(id);
      // An undo returns the ticks of the answer that it reverts, which may be another tab's by then.
      if (action === "answer") clip.ticks.clear();
    } else {
      clip.progress.isRestored = true;
      clips = [recreateClip(clip), ...clips];
      labels.reload().catch(() => {});
    }
    registerRenderedClips("last");
    if (status === 409) resolveConflict(id, action, version);
  });
}

/**
 * If a 409 was caused by the user's answer from another tab, show both answers and ask which to keep.
 * @param {number} offerId
 * @param {"answer" | "skip"} action
 * @param {number} version The version in the rejected request.
 */
async function resolveConflict(offerId, action, version) {
  /** @type {{ version: number, present: string[], unsure: string[] } | null} */
  const storedAnswer = await renewLease(offerId);
  const findClip = () => clips.find(({ offer }) => offer.id === offerId);
  const ticks = findClip()?.ticks;
  if (!storedAnswer?.version || storedAnswer.version === version || !ticks) return;

  const keepStored = () => {
    const clip = findClip();
    if (clip) removeClip(clip);
    progressByOfferId.delete(offerId);
    notify("The answer that you had saved is kept.", "success");
    openFirstClip();
    enqueueRequest(fetchMoreClips);
  };
  if (action === "skip") return keepStored();
  /** @type {(present: string[], unsure: string[]) => string} */
  const formatAnswer = (present, unsure) =>
    [...present, ...unsure.map((name) => `${name} (unsure)`)].join(", ") || "nothing heard";
  const listNames = (/** @type {boolean} */ sure) =>
    [...ticks.keys()].filter((id) => ticks.get(id) === sure).map((id) => labels.getAppearance(id).name);
  const text = `Saved from another tab: ${formatAnswer(storedAnswer.present, storedAnswer.unsure)}. On this page: ${formatAnswer(listNames(true), listNames(false))}.`;
  showChoiceDialog("You have already answered this clip", text, {
    "Keep the saved answer": keepStored,
    "Replace it"() {
      const clip = findClip();
      if (clip) submitClip(clip, "answer", storedAnswer.version);
    },
  });
}

function undoLastAnswer() {
  const pendingOutcome = [...undoableOutcomes].at(-1);
  if (pendingOutcome) undoableOutcomes.delete(pendingOutcome);
  notice.textContent = "";
  pendingUndoCount++;
  openFirstClip();
  enqueueRequest(async () => {
    // A rejected answer's clip is already restored, and the server would undo the previous answer instead.
    if (!pendingOutcome || pendingOutcome.saved) {
      const status = await postForm(`/projects/${pageData.project_id}/queue/undo`, {
        offer_id: submittedOfferIds.slice(-1),
      });
      if (status === 200 || status === 404) submittedOfferIds.pop();
    }
    pendingUndoCount--;
    registerRenderedClips("first");
  });
}

async function fetchMoreClips() {
  await postForm(`/projects/${pageData.project_id}/queue`, { loaded: listLoadedOfferIds() });
  registerRenderedClips("last");
}

/** @param {number} [excludedId] */
function listLoadedOfferIds(excludedId) {
  return [...clips.map(({ offer }) => offer.id), ...inFlightOfferIds].filter((id) => id !== excludedId);
}

/** @param {() => Promise<void>} request */
function enqueueRequest(request) {
  requestQueue = requestQueue.then(request);
}

/**
 * Post `values` to `path` with htmx, which appends the response's clips to the page or shows the error.
 * @param {string} path
 * @param {object} values
 * @returns {Promise<number>} The HTTP status, or 0 without a response.
 */
async function postForm(path, values) {
  const fields = Object.entries(values).flatMap(([name, fieldValues]) =>
    [fieldValues].flat().map((value) => createElement("input", { type: "hidden", name, value })),
  );
  const form = root.appendChild(createElement("form", { hidden: true }, ...fields));
  let status = 0;
  form.addEventListener("htmx:finally:request", (event) => {
    status = /** @type {CustomEvent} */ (event).detail.ctx.response?.status ?? 0;
  });
  await /** @type {any} */ (window).htmx.ajax("POST", path, { source: form, target: clipContainer, swap: "beforeend" });
  form.remove();
  return status;
}
