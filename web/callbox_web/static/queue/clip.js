/** @import { Settings } from "../spectrogram/settings.js" */
/** @import { Recording } from "../spectrogram/types.js" */
/** @import { Labels } from "../workspace/labels.js" */
/** @import { Outbox } from "../workspace/outbox.js" */
/** @import { Box, Label } from "../workspace/types.js" */
import { findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";
import { notify } from "../shared/notices.js";
import { connectControls } from "../spectrogram/controls.js";
import { Spectrogram } from "../spectrogram/spectrogram.js";
import { bindBoxKeys } from "../workspace/box-keys.js";
import { Boxes } from "../workspace/boxes.js";
import { publishWorkspace } from "../workspace/context.js";
import { connectDetails } from "../workspace/details.js";
import { History } from "../workspace/history.js";
import { connectLabelPanel } from "../workspace/label-panel.js";
import { resolveContradictions } from "./contradictions.js";

/**
 * @typedef {object} Offer
 * @property {number} id
 * @property {number} start_s
 * @property {number} end_s
 * @property {Recording} recording
 * @property {Record<string, number>} scores By label name, for the labels that the model suggests.
 * @property {string} labels_key
 * @property {number} version The version of the user's stored answer for the clip.
 * @property {[number, boolean][]} ticks The ticks of the answer that was just undone, or else of the stored one.
 * @property {number[]} stored_label_ids The labels that are ticked in the stored answer.
 *
 * @typedef {Map<number, boolean>} Ticks Whether the user is sure, by label id, in insertion order.
 *
 * @typedef {object} ClipProgress The user's input on a clip. It is restored with an undone or unsaved answer.
 * @property {Ticks} ticks
 * @property {Set<string>} drawnUuids The uuids of the boxes drawn on it.
 * @property {boolean} isPainted Whether its spectrogram has been painted, or has failed to load.
 * @property {boolean} isRestored Whether an undo or a rejection restored it. If so, it stays until it is submitted.
 *
 * @typedef {{ labels: Labels, outbox: Outbox, settings: Settings, user: string }} QueueServices
 */

// The context on each side, as a fraction of the clip's duration.
const CONTEXT_FRACTION = 0.5;
// Boxes are fetched within this margin of the clip.
const BOX_FETCH_MARGIN_S = 120;

/** A clip in the queue. The constructor prefetches its spectrogram and audio; `open` enables input. */
export class Clip {
  /**
   * @param {HTMLElement} element
   * @param {QueueServices} services
   * @param {ClipProgress} progress
   */
  constructor(element, services, progress) {
    this.element = element;
    this.services = services;
    this.progress = progress;
    this.ticks = progress.ticks;
    /** @type {number[]} The labels listed when the clip was opened. The answer does not cover labels added later. */
    this.shownLabelIds = [];
    /** @type {Offer} */
    this.offer = JSON.parse(element.dataset.clip ?? "");
    const { start_s, end_s, recording } = this.offer;
    const context_s = CONTEXT_FRACTION * (end_s - start_s);
    const view = {
      start_s: Math.max(0, start_s - context_s),
      end_s: Math.min(recording.duration_s, end_s + context_s),
    };
    this.region = { start_s, end_s, low_hz: null, high_hz: null };
    this.spectrogram = new Spectrogram(this.#findChild(".spectrogram"), {
      recording,
      settings: services.settings,
      view,
    });
    this.spectrogram.on("shown", () => (progress.isPainted = true));
    this.spectrogram.tiles.on("problem", (message) => (progress.isPainted ||= message !== null));
    const contextSpans = [
      { end_s: start_s, start_s: 0 },
      { start_s: end_s, end_s: recording.duration_s },
    ];
    const dimmedSpans = contextSpans.filter((span) => span.end_s > span.start_s);
    const appearance = /** @type {const} */ ({ id: "", colour: "#30343a", style: "veil" });
    this.spectrogram.setLayer(
      "context",
      dimmedSpans.map((span) => ({ ...this.region, ...span, ...appearance })),
    );
    this.spectrogram.player.prefetch(this.region);
  }

  /** Whether the clip has user input that removing it from the page would discard. */
  get hasInput() {
    const { ticks, drawnUuids, isRestored } = this.progress;
    const isAsRendered = JSON.stringify([...ticks]) === JSON.stringify(this.offer.ticks);
    return isRestored || drawnUuids.size > 0 || !isAsRendered || document.querySelector("dialog.question") !== null;
  }

  /** @param {(action: "answer" | "skip") => void} onSubmit */
  open(onSubmit) {
    const { spectrogram, ticks, region, progress } = this;
    const { labels, outbox, user } = this.services;
    const history = new History(null);
    labels.current = null;
    this.shownLabelIds = labels.all.map(({ id }) => id);
    for (const id of ticks.keys()) if (!labels.has(id)) ticks.delete(id);
    const boxes = new Boxes(spectrogram, {
      ...{ labels, outbox, history, user, canEdit: true, origin: "queue" },
      // An answer counts as independent, so other users' boxes are hidden.
      isVisible: (box) => box.author === user && box.extent === "event" && box.status !== "overruled",
      isNewBoxSure: () => !labels.current || ticks.get(this.#getTickId(labels.current.id)) !== false,
      span: { start_s: Math.max(0, region.start_s - BOX_FETCH_MARGIN_S), end_s: region.end_s + BOX_FETCH_MARGIN_S },
    });
    const workspace = { spectrogram, boxes, labels };
    connectControls(this.#findChild(".spectrogram-toolbar"), spectrogram, { defaultRegion: region });
    connectDetails(this.#findChild(".box-details"), workspace);
    const renderTicks = this.#connectTicks(boxes);
    this.#syncTicksWithBoxes(boxes, renderTicks);

    const submitAnswer = (/** @type {Ticks} */ chosenTicks) => {
      const earlierTicks = new Map([...ticks].filter(([id]) => this.offer.stored_label_ids.includes(id)));
      resolveContradictions(chosenTicks, { offer: this.offer, boxes, labels, earlierTicks }, (finalTicks) => {
        ticks.clear();
        for (const [id, sure] of finalTicks) ticks.set(id, sure);
        onSubmit("answer");
      });
    };
    const actions = {
      save: () =>
        ticks.size ? submitAnswer(new Map(ticks)) : notify("Tick what you hear, or choose “None of these”.", ""),
      nothing() {
        if (!progress.isPainted) return notify("Not answered: this clip's picture has not been shown yet.", "warning");
        submitAnswer(new Map());
      },
      skip: () => onSubmit("skip"),
      unsure: () => {
        const [lastTick, selected, justDrawnBox] = [[...ticks].at(-1), boxes.getSelectedInView(), boxes.getJustDrawn()];
        // A label that was ticked after drawing is more recent than the box.
        const appliesToTick =
          !selected.length || (justDrawnBox && lastTick && justDrawnBox.label_id !== labels.resolveId(lastTick[0]));
        if (!appliesToTick) boxes.changeSelected({ sure: !selected.some(({ sure }) => sure) }, "Unsure");
        else if (lastTick) this.#setTick(boxes, lastTick[0], !lastTick[1]);
        renderTicks();
      },
    };
    for (const [name, action] of Object.entries(actions)) this.#findChild(`[data-action=${name}]`).onclick = action;
    const link = findElement(this.element, "[data-action=open]", HTMLAnchorElement);
    link.search = `start_s=${spectrogram.view.start_s}&end_s=${spectrogram.view.end_s}`;
    bindBoxKeys(spectrogram, boxes, history);
    const unbind = bindKeys([
      { group: "Queue", keys: "Enter", title: "Save the ticked labels", run: actions.save },
      { group: "Queue", keys: "n", title: "None of these labels is here", run: actions.nothing },
      { group: "Queue", keys: "s", title: "Skip", run: actions.skip },
      { group: "Queue", keys: "u", title: "Unsure of the selected box or the last tick", run: actions.unsure },
    ]);
    spectrogram.signal.addEventListener("abort", unbind);
    boxes.reload().catch(() => {}); // The spectrogram reports an unreachable server.
    publishWorkspace(workspace);
  }

  /** @param {Boxes} boxes */
  #connectTicks(boxes) {
    const { spectrogram, ticks, offer } = this;
    const { labels } = this.services;
    const getScore = (/** @type {Label} */ { name }) => (Object.hasOwn(offer.scores, name) ? offer.scores[name] : -1);
    const getTick = (/** @type {Label} */ { id }) => ticks.get(this.#getTickId(id));

    const renderLabels = connectLabelPanel(this.#findChild(".label-panel"), labels, {
      signal: spectrogram.signal,
      keyTitle: "Tick a label (with Shift: unsure), or give it to the selected box",
      canCreate: true,
      getPressedState: (label) =>
        label && getTick(label) !== undefined ? (getTick(label) ? "true" : "mixed") : "false",
      getHint: (label) =>
        getTick(label) === false ? "unsure" : getScore(label) < 0 ? "" : `${Math.round(100 * getScore(label))}%`,
      // Suggestions come first, and so do ticked labels beyond index 15, which were found by searching.
      sortLabels: (all) => {
        const getRank = (/** @type {Label} */ label) =>
          Math.max(getScore(label), getTick(label) !== undefined && all.indexOf(label) > 15 ? 0 : -1);
        return all.toSorted((first, second) => getRank(second) - getRank(first));
      },
      onChoose: (label, event) => {
        if (!label) return;
        const sure = !event.shiftKey;
        const isRelabelling = boxes.getSelectedInView().length > 0 && !boxes.getJustDrawn();
        if (isRelabelling) boxes.changeSelected({ label_id: label.id, sure }, "Relabel");
        const shouldTick = isRelabelling ? boxes.getSelectedInView().some(this.#overlapsClip) : getTick(label) !== sure;
        for (const id of ticks.keys())
          if ((shouldTick || !isRelabelling) && labels.resolveId(id) === label.id) ticks.delete(id);
        if (shouldTick && isRelabelling) ticks.set(label.id, this.#getBoxCertainty(boxes).get(label.id) ?? sure);
        else if (shouldTick) this.#setTick(boxes, label.id, sure);
        labels.selectedId = [...ticks.keys()].at(-1) ?? null;
        renderTicks();
      },
    });
    const renderTicks = () => {
      renderLabels();
      for (const name of ["save", "unsure"])
        this.#findChild(`[data-action=${name}]`).toggleAttribute("disabled", !ticks.size);
    };
    renderTicks();
    return renderTicks;
  }

  /**
   * Tick a label, and set `sure` on its boxes drawn in this clip: one sure box would make it present despite the tick.
   * @param {Boxes} boxes
   * @param {number} labelId
   * @param {boolean} sure
   */
  #setTick(boxes, labelId, sure) {
    this.ticks.set(labelId, sure);
    const boxLabelId = this.services.labels.resolveId(labelId);
    if (this.#getBoxCertainty(boxes).get(boxLabelId) === sure) return;
    const drawnBoxes = boxes.all.filter(
      (box) => box.label_id === boxLabelId && this.#overlapsClip(box) && this.progress.drawnUuids.has(box.uuid),
    );
    boxes.changeBoxes(new Map(drawnBoxes.map(({ uuid }) => [uuid, { sure }])), "Unsure");
  }

  /**
   * Update each tick's `sure` when that of its boxes changes, by whatever means.
   * @param {Boxes} boxes
   * @param {() => void} renderTicks
   */
  #syncTicksWithBoxes(boxes, renderTicks) {
    this.spectrogram.on("draw", () => {
      for (const { uuid } of boxes.getSelected()) this.progress.drawnUuids.add(uuid);
    });
    let previousCertainty = this.#getBoxCertainty(boxes);
    boxes.on("change", () => {
      const currentCertainty = this.#getBoxCertainty(boxes);
      const changedTicks = [...this.ticks].filter(([tickId, sure]) => {
        const id = this.services.labels.resolveId(tickId);
        return previousCertainty.get(id) === sure && currentCertainty.get(id) === !sure;
      });
      previousCertainty = currentCertainty;
      for (const [id, sure] of changedTicks) this.ticks.set(id, !sure);
      if (changedTicks.length) renderTicks();
    });
  }

  /**
   * Return whether any of a label's boxes in the clip is sure, by label id.
   * @param {Boxes} boxes
   */
  #getBoxCertainty(boxes) {
    /** @type {Map<number | null, boolean>} */
    const isSureByLabelId = new Map();
    for (const box of boxes.all.filter(this.#overlapsClip))
      isSureByLabelId.set(box.label_id, isSureByLabelId.get(box.label_id) || box.sure);
    return isSureByLabelId;
  }

  /**
   * Return the key of the tick for `labelId`: the id of an alias, if that was ticked before a merge.
   * @param {number} labelId
   */
  #getTickId(labelId) {
    return [...this.ticks.keys()].find((id) => this.services.labels.resolveId(id) === labelId) ?? labelId;
  }

  /** @param {Box} box */
  #overlapsClip = (box) => box.start_s < this.region.end_s && box.end_s > this.region.start_s;

  /** @param {string} selector */
  #findChild(selector) {
    return findElement(this.element, selector, HTMLElement);
  }
}
