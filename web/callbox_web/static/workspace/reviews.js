/** @import { Spectrogram } from "../spectrogram/spectrogram.js" */
/** @import { Span } from "../spectrogram/types.js" */
/** @import { History } from "./history.js" */
/** @import { Outbox } from "./outbox.js" */
/** @import { ReviewMessage, Review, StoredReview } from "./types.js" */
import { fetchAllPages } from "../shared/api.js";
import { Emitter } from "../shared/emitter.js";
import { notify } from "../shared/notices.js";
import { generateUuid } from "./outbox.js";

const COLOURS = { whole: "#3fd39b", partial: "#f2c464" };
const TIME_TOLERANCE_S = 1e-3;
// The URL rounds a view's frequencies to this.
const FREQUENCY_TOLERANCE_HZ = 0.01;

/** @typedef {{ uuid: string, values: ReviewMessage["values"], made: boolean }[]} ReviewStep Reviews added or withdrawn. */

/** @typedef {Omit<ReviewMessage["values"], "start_s" | "end_s">} ReviewScope The labels, band and channel of a review. */

/** @typedef {{ change: null }} ReviewsEvents */

/**
 * A recording's reviews: the stored ones, with the outbox's pending changes applied.
 * @extends {Emitter<ReviewsEvents>}
 */
export class Reviews extends Emitter {
  /** @type {Review[]} Sorted by `start_s`. */
  all = [];
  /** @type {Span[]} Spans that are muted for speech, and so need no review. */
  muted = [];
  /** @type {Map<string, StoredReview>} */
  #storedReviews = new Map();
  /** @type {Map<string, number>} The `end_s` that this page sent, by uuid. The reply holds only a review's first part. */
  #requestedEnds = new Map();
  #isLoaded = false;
  #spectrogram;
  #dependencies;

  /**
   * @param {Spectrogram} spectrogram
   * @param {{ outbox: Outbox, history: History, user: string }} dependencies
   */
  constructor(spectrogram, dependencies) {
    super();
    this.#spectrogram = spectrogram;
    this.#dependencies = dependencies;
    const { outbox, history } = dependencies;
    outbox.on(
      "review",
      (review) => review.recording_id === spectrogram.recording.id && this.#storedReviews.set(review.uuid, review),
    );
    outbox.on("withdrawn", (uuid) => {
      for (const part of this.#getParts(uuid)) this.#storedReviews.delete(part.uuid);
    });
    outbox.on("change", () => this.#refresh());
    history.handlers.set("reviews", async (/** @type {ReviewStep} */ step, direction) => {
      if (!this.#isLoaded) await this.reload();
      this.#applyStep(step, direction === "redo");
      spectrogram.setView({ start_s: step[0].values.start_s, end_s: step[0].values.end_s });
    });
    this.#refresh();
  }

  async reload() {
    const previousUuids = new Set(this.#storedReviews.keys());
    /** @type {StoredReview[]} */
    const reviews = await fetchAllPages(`/recordings/${this.#spectrogram.recording.id}/reviews`);
    const fetchedUuids = new Set(reviews.map(({ uuid }) => uuid));
    for (const uuid of previousUuids) if (!fetchedUuids.has(uuid)) this.#storedReviews.delete(uuid);
    for (const review of reviews) {
      // A merge or a separation changes the labels of a stored review. One that was withdrawn meanwhile stays out.
      if (!previousUuids.has(review.uuid) || this.#storedReviews.has(review.uuid))
        this.#storedReviews.set(review.uuid, review);
    }
    this.#isLoaded = true;
    this.#refresh();
  }

  /** @param {Span[]} spans */
  setMuted(spans) {
    this.muted = spans;
    this.emit("change", null);
  }

  /**
   * @param {Span[]} reviewed
   * @returns {Span[]} The spans that are neither in `reviewed` nor muted.
   */
  findGaps(reviewed = this.all) {
    const gaps = [];
    let coveredUntil_s = 0;
    const { duration_s } = this.#spectrogram.recording;
    const coveredSpans = [...reviewed, ...this.muted].sort((first, second) => first.start_s - second.start_s);
    for (const { start_s, end_s } of [...coveredSpans, { start_s: duration_s, end_s: duration_s }]) {
      if (start_s > coveredUntil_s + TIME_TOLERANCE_S) gaps.push({ start_s: coveredUntil_s, end_s: start_s });
      coveredUntil_s = Math.max(coveredUntil_s, end_s);
    }
    return gaps;
  }

  /**
   * @param {ReviewScope} scope
   * @param {Review[]} reviews
   * @returns {Span[]} The spans in which `reviews` do not cover all of the scope's labels in its band and channel.
   */
  findGapsInScope({ label_ids, low_hz, high_hz, channel }, reviews = this.all) {
    const covering = reviews.filter(
      (review) =>
        (review.channel ?? channel) === channel &&
        (review.low_hz ?? 0) <= (low_hz ?? 0) + FREQUENCY_TOLERANCE_HZ &&
        (review.high_hz ?? Infinity) >= (high_hz ?? this.#spectrogram.viewport.nyquist_hz) - FREQUENCY_TOLERANCE_HZ,
    );
    // A project can have thousands of labels, but few distinct label sets.
    /** @type {Map<string, { reviews: Review[], ids: Set<number> }>} */
    const groupByLabelSet = new Map();
    for (const review of covering) {
      const key = review.label_ids.join();
      const group = groupByLabelSet.get(key) ?? { reviews: [], ids: new Set(review.label_ids) };
      group.reviews.push(review);
      groupByLabelSet.set(key, group);
    }
    const groups = [...groupByLabelSet.values()];
    const idByMembership = new Map(label_ids.map((id) => [groups.map(({ ids }) => ids.has(id)).join(), id]));
    const gaps = label_ids.length
      ? [...idByMembership.values()].flatMap((id) =>
          this.findGaps(groups.flatMap(({ reviews, ids }) => (ids.has(id) ? reviews : []))),
        )
      : this.findGaps(covering);
    // The gaps of the labels overlap. Complementing twice returns their union.
    return this.findGaps(this.findGaps(gaps));
  }

  /**
   * A full review covers the whole band, the analysis channel and every label that existed when it was made.
   * @param {number[]} labelIds The current labels, for the reviews that the server has not yet stored.
   * @returns {Span[]} The spans neither fully reviewed nor muted, as the server computes them for the file list.
   */
  findIncompleteSpans(labelIds) {
    /** @type {(ids: number[], excludedIds: number[]) => number[]} */
    const subtractIds = (ids, excludedIds) => {
      const excluded = new Set(excludedIds);
      return ids.filter((id) => !excluded.has(id));
    };
    const uncheckedIds = this.all.map(
      (review) => review.unchecked_label_ids ?? subtractIds(labelIds, review.label_ids),
    );
    const label_ids = [...new Set(uncheckedIds.flat())];
    const reviews = this.all.map((review, index) => ({
      ...review,
      label_ids: subtractIds(label_ids, uncheckedIds[index]),
    }));
    const { channel } = this.#spectrogram.recording;
    return this.findGapsInScope({ label_ids, low_hz: null, high_hz: null, channel }, reviews);
  }

  /** The reviews by this page's user. */
  get userReviews() {
    return this.all.filter(({ author }) => author === this.#dependencies.user);
  }

  /** @param {ReviewMessage["values"]} values */
  addReview(values) {
    this.#applyAndRecord("Mark as reviewed", [{ uuid: generateUuid(), values, made: true }]);
  }

  /**
   * Withdraw the user's reviews whose midpoint is in `span`. Reviews from queue answers are undone in the queue.
   * @param {Span} span
   * @returns {number} The number of reviews withdrawn.
   */
  withdraw(span) {
    const matching = this.userReviews.filter(({ start_s, end_s, origin }) => {
      const middle_s = (start_s + end_s) / 2;
      return origin === "drawn" && middle_s >= span.start_s && middle_s <= span.end_s;
    });
    /** @type {Map<string, ReviewStep[number]>} */
    const entries = new Map();
    for (const review of matching) {
      const storedParts = this.#getParts(review.uuid);
      const parts = storedParts.length ? storedParts : [review];
      const { uuid, start_s, low_hz, high_hz, channel, label_ids } = parts[0];
      const end_s = Math.max(this.#requestedEnds.get(uuid) ?? 0, ...parts.map((part) => part.end_s));
      entries.set(uuid, { uuid, values: { start_s, end_s, low_hz, high_hz, channel, label_ids }, made: false });
    }
    const step = [...entries.values()];
    if (step.length) this.#applyAndRecord("Withdraw a review", step);
    return step.length;
  }

  /** @type {(title: string, step: ReviewStep) => void} */
  #applyAndRecord = (title, step) => {
    this.#applyStep(step, true);
    this.#dependencies.history.add({ title, kind: "reviews", data: step });
  };

  /**
   * @param {ReviewStep} step
   * @param {boolean} isForward
   */
  #applyStep(step, isForward) {
    const recording_id = this.#spectrogram.recording.id;
    for (const entry of step) {
      const { uuid } = entry;
      if (entry.made === isForward) {
        this.#replaceUuid(uuid, generateUuid(), step);
        this.#requestedEnds.set(entry.uuid, entry.values.end_s);
        this.#dependencies.outbox.add([{ kind: "review", recording_id, uuid: entry.uuid, values: entry.values }]);
      } else if (this.all.some((review) => review.uuid === uuid)) {
        this.#dependencies.outbox.add([
          { kind: "withdraw", recording_id, uuid, batch_id: this.#storedReviews.get(uuid)?.batch_id },
        ]);
      } else notify("That review has already been withdrawn, or was never saved.", "warning");
    }
  }

  /**
   * A withdrawn review is recreated with a new uuid. The history's steps store it, so it persists across a reload.
   * @param {string} oldUuid
   * @param {string} uuid
   * @param {ReviewStep} currentStep It may not be in the history yet.
   */
  #replaceUuid(oldUuid, uuid, currentStep) {
    const { undo, redo } = this.#dependencies.history.steps;
    const entries = [...undo, ...redo].flatMap(({ kind, data }) => (kind === "reviews" ? data : []));
    for (const entry of [...entries, ...currentStep]) if (entry.uuid === oldUuid) entry.uuid = uuid;
  }

  /**
   * The server splits a review at muted time, and withdraws the parts together.
   * @param {string} uuid
   * @returns {Review[]} The stored parts of the review that includes `uuid`, sorted by `start_s`.
   */
  #getParts(uuid) {
    const batch_id = this.#storedReviews.get(uuid)?.batch_id;
    return [...this.#storedReviews.values()]
      .filter((review) => review.batch_id === batch_id)
      .sort((first, second) => first.start_s - second.start_s);
  }

  #refresh() {
    /** @type {Map<string, Review>} */
    const localReviews = new Map(this.#storedReviews);
    for (const message of this.#dependencies.outbox.listWaiting(this.#spectrogram.recording)) {
      const { uuid } = message;
      if (message.kind === "review")
        localReviews.set(uuid, { ...message.values, uuid, author: this.#dependencies.user, origin: "drawn" });
      if (message.kind === "withdraw")
        for (const part of [message, ...this.#getParts(uuid)]) localReviews.delete(part.uuid);
    }
    // A "no" in a clip grid applies to one label in one clip, so it does not count as a review of the span.
    const all = [...localReviews.values()]
      .filter(({ origin }) => origin !== "grid")
      .sort((first, second) => first.start_s - second.start_s);
    if (all.length && all.length === this.all.length && all.every((review, index) => review === this.all[index]))
      return;
    this.all = all;
    const analysisChannel = this.#spectrogram.recording.channel;
    const shapes = this.all.map(({ uuid: id, start_s, end_s, low_hz, high_hz, channel, unchecked_label_ids }) => ({
      ...{ id, start_s, end_s, low_hz: null, high_hz: null },
      colour:
        low_hz || high_hz || unchecked_label_ids?.length || (channel ?? analysisChannel) !== analysisChannel
          ? COLOURS.partial
          : COLOURS.whole,
      style: /** @type {const} */ ("bar"),
    }));
    this.#spectrogram.setLayer("reviews", shapes);
    this.emit("change", null);
  }
}
