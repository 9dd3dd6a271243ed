/** @import { Spectrogram } from "../spectrogram/spectrogram.js" */
/** @import { Labels } from "./labels.js" */
/** @import { Reviews, ReviewScope } from "./reviews.js" */
import { findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";
import { notify } from "../shared/notices.js";
import { releaseFocusAfterChoice } from "../spectrogram/focus.js";
import { formatDuration, formatFrequency } from "../spectrogram/format.js";

// A view displayed for less has not been inspected. This also filters out key bounce.
const MIN_VIEW_TIME_MS = 300;
// Above this, which is about 100 s at 48 kHz on a laptop, single calls cannot be distinguished.
const MAX_FRAMES_PER_PIXEL = 4096;

/**
 * Connect the controls that mark the view as reviewed and advance it. Only a view that was displayed can be marked.
 * @param {HTMLElement} panel
 * @param {{ spectrogram: Spectrogram, labels: Labels, reviews: Reviews, onFinished: () => void }} options
 */
export function connectReviewControls(panel, { spectrogram, labels, reviews, onFinished }) {
  const { viewport, recording } = spectrogram;
  const scopeSelect = findElement(panel, "select", HTMLSelectElement);
  scopeSelect.value = sessionStorage.getItem("callbox.review-scope") ?? "all";
  scopeSelect.onchange = () => sessionStorage.setItem("callbox.review-scope", scopeSelect.value);
  releaseFocusAfterChoice(panel);
  let paintedAtMs = Infinity;
  spectrogram.on("shown", () => (paintedAtMs = performance.now()));

  /** Return the reason why the view cannot be marked as reviewed, or null. */
  function getValidationError() {
    const { top, bottom, height } = spectrogram.elements.plot.getBoundingClientRect();
    if (Math.min(bottom, innerHeight) - Math.max(top, 0) < 0.8 * height) return "Scroll to the spectrogram first.";
    if (!spectrogram.isFullyPainted || performance.now() - paintedAtMs < MIN_VIEW_TIME_MS)
      return "This view has not been on screen yet.";
    if (!labels.all.length) return "Add the labels that you are listening for first.";
    if (scopeSelect.value !== "current") return null;
    if (!labels.current) return "Choose the label that you checked for first.";
    if (labels.current.id === labels.selectedId) return null;
    return `Your label was merged into “${labels.current.name}”. Choose that one if you checked for all of it.`;
  }

  function reviewView() {
    const reason = getValidationError();
    if (reason) return notify(`Not marked as reviewed. ${reason}`, "warning");
    const { low_hz, high_hz } = spectrogram.view;
    const [start_s, end_s] = [spectrogram.view.start_s, spectrogram.view.end_s].map((time_s) =>
      Number(time_s.toFixed(7)),
    );
    const isTooLong = (viewport.span_s * recording.sample_rate) / viewport.width > MAX_FRAMES_PER_PIXEL;
    const question = `This view is ${formatDuration(viewport.span_s)} long, too long to make out single calls. Mark all of it as reviewed?`;
    if (isTooLong && !confirm(question)) return;

    const band = { low_hz: low_hz || null, high_hz: high_hz < viewport.nyquist_hz ? high_hz : null };
    const reviewedLabels = scopeSelect.value === "current" && labels.current ? [labels.current] : labels.all;
    const reviewScope = { ...band, channel: spectrogram.channel, label_ids: reviewedLabels.map(({ id }) => id) };
    reviews.addReview({ start_s, end_s, ...reviewScope });
    if (band.low_hz || band.high_hz) {
      const range = `${formatFrequency(low_hz)} to ${formatFrequency(high_hz)}`;
      notify(`Reviewed from ${range} only: the rest was not on screen.`, "");
    }
    advanceToNextGap(end_s, reviewScope);
  }

  /**
   * Skip only the user's own reviews, so that a second pass sees every view. At the end, go to the first gap.
   * @param {number} end_s
   * @param {ReviewScope} reviewScope
   */
  function advanceToNextGap(end_s, reviewScope) {
    const gap =
      reviews.findGapsInScope(reviewScope, reviews.userReviews).find((gap) => gap.end_s > end_s) ??
      reviews.findGapsInScope(reviewScope)[0];
    if (!gap) return onFinished();
    if (gap.end_s <= end_s) notify("That was the end. Here is what is left from earlier in the recording.", "");
    // A 5% overlap shows a call that the previous view's edge cut off.
    const start_s = gap.start_s - viewport.span_s / 20;
    spectrogram.select(spectrogram.selection.layer, []);
    spectrogram.setView({ start_s, end_s: start_s + viewport.span_s });
  }

  function withdrawReviews() {
    if (!reviews.withdraw(spectrogram.view)) notify("None of your reviews has its middle in this view.", "");
  }

  function renderProgress() {
    const incompleteSpans = reviews.findIncompleteSpans(labels.all.map(({ id }) => id));
    const [audible_s, incomplete_s, unreviewed_s] = [reviews.findGaps([]), incompleteSpans, reviews.findGaps()].map(
      (gaps) => gaps.reduce((sum, gap) => sum + gap.end_s - gap.start_s, 0),
    );
    const reviewedFraction = audible_s ? 1 - incomplete_s / audible_s : 1;
    const partialPercent = audible_s ? Math.round((100 * (incomplete_s - unreviewed_s)) / audible_s) : 0;
    findElement(panel, "progress", HTMLProgressElement).value = reviewedFraction;
    findElement(panel, ".review-share", HTMLElement).textContent =
      `${Math.floor(100 * reviewedFraction + 1e-6)}% reviewed`;
    findElement(panel, ".review-partial-share", HTMLElement).textContent = partialPercent
      ? `+ ${partialPercent}% partly`
      : "";
  }
  reviews.on("change", renderProgress);
  renderProgress();

  findElement(panel, "[data-action=review]", HTMLElement).onclick = reviewView;
  findElement(panel, "[data-action=withdraw]", HTMLElement).onclick = withdrawReviews;
  bindKeys([
    { group: "Review", keys: "r", title: "Mark the view as reviewed, and move on", run: reviewView },
    { group: "Review", keys: "Shift+r", title: "Withdraw your reviews in this view", run: withdrawReviews },
  ]);
}
