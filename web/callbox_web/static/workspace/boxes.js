/** @import { Spectrogram } from "../spectrogram/spectrogram.js" */
/** @import { Region, Shape, Span } from "../spectrogram/types.js" */
/** @import { Direction, History } from "./history.js" */
/** @import { Labels } from "./labels.js" */
/** @import { Outbox } from "./outbox.js" */
/** @import { Box, EditMessage, BoxFields, StoredBox } from "./types.js" */
import { fetchAllPages } from "../shared/api.js";
import { Emitter } from "../shared/emitter.js";
import { notify } from "../shared/notices.js";
import { formatCount } from "../shared/text-format.js";
import { notifySkippedBoxes } from "./history.js";
import { generateUuid } from "./outbox.js";

/** @type {(keyof BoxFields)[]} */
const EDITABLE_FIELDS = ["start_s", "end_s", "low_hz", "high_hz", "label_id", "sure", "call_type", "note", "deleted"];
const BOX_DEFAULTS = {
  label_id: null,
  sure: true,
  call_type: "",
  note: "",
  deleted: false,
  channel: 0,
  extent: "event",
};
const OVERRULED_COLOUR = "#9aa3a9";
export const BOX_LAYER = "boxes";

/** @type {(from: BoxFields, to: Partial<BoxFields>) => Partial<BoxFields>} */
const diffFields = (from, to) =>
  Object.fromEntries(
    EDITABLE_FIELDS.filter((name) => name in to && to[name] !== from[name]).map((name) => [name, to[name]]),
  );

/**
 * @typedef {object} BoxesOptions
 * @property {Labels} labels
 * @property {Outbox} outbox
 * @property {History} history
 * @property {string} user
 * @property {boolean} canEdit
 * @property {"drawn" | "queue"} origin
 * @property {(box: Box) => boolean} [isVisible]
 * @property {() => boolean} [isNewBoxSure] Whether a new box is sure. By default it always is.
 * @property {Span} [span] The span in which to fetch boxes. By default, the whole recording.
 */

/** @typedef {{ change: null }} BoxesEvents */

/**
 * A recording's annotations as displayed: the stored boxes, with the outbox's pending edits applied.
 * @extends {Emitter<BoxesEvents>}
 */
export class Boxes extends Emitter {
  /** @type {Box[]} Sorted by `start_s`, without deleted boxes. */
  all = [];
  /** Whether a note or a call type is being typed for the selected boxes. */
  isTyping = false;
  /** @type {string | null} */
  #lastDrawnUuid = null;
  /** @type {Map<string, StoredBox>} */
  #storedBoxes = new Map();
  /** @type {Map<string, Box>} */
  #localBoxes = new Map();
  #spectrogram;
  #options;

  /**
   * @param {Spectrogram} spectrogram
   * @param {BoxesOptions} options
   */
  constructor(spectrogram, options) {
    super();
    this.#spectrogram = spectrogram;
    this.#options = options;
    this.canEdit = options.canEdit;
    const { labels, outbox, history } = options;
    const subscriptions = [
      outbox.on("box", (box) => {
        if (box.recording_id !== spectrogram.recording.id) return;
        // The periodic refresh retries after a failure.
        if (this.#hasUnexpectedLabel(box)) labels.reload().catch(() => {});
        this.#storeBox(box);
      }),
      outbox.on("change", () => this.#refresh()),
      labels.on("change", () => this.#refresh()),
      labels.on("current", () => this.#refresh()),
      spectrogram.settings.on("change", (change) => "channel" in change && this.#refresh()),
      () => this.destroy(),
    ];
    for (const cleanUp of subscriptions) spectrogram.signal.addEventListener("abort", cleanUp);
    spectrogram.on("draw", (region) => this.drawBox(region));
    spectrogram.on("select", () => (this.#lastDrawnUuid = null));
    spectrogram.on("edit", ({ layer, changes }) => {
      if (layer === BOX_LAYER)
        this.changeBoxes(new Map(changes.map(({ id, region }) => [id, region])), "Move or resize");
    });
    for (const box of history.deleted) this.#storeBox(box);
    history.handlers.set(BOX_LAYER, (changes, direction) => this.#replay(changes, direction));
    this.#refresh();
  }

  getSelected() {
    const { layer, ids } = this.#spectrogram.selection;
    return layer === BOX_LAYER ? ids.flatMap((uuid) => this.#localBoxes.get(uuid) ?? []) : [];
  }

  getSelectedInView() {
    const ids = new Set(this.#spectrogram.selectedShapesInView.map(({ id }) => id));
    return this.getSelected().filter(({ uuid }) => ids.has(uuid));
  }

  reportSelectedOutOfView() {
    const count = this.getSelected().length - this.getSelectedInView().length;
    if (!count || !this.canEdit) return;
    notify(
      `${formatCount(count, "selected box is", "selected boxes are")} out of view, and left unchanged.`,
      "warning",
    );
  }

  /**
   * Return the labelled box that is selected only because it was just drawn. Choosing a label does not relabel it,
   * because users choose the next species before they draw it.
   */
  getJustDrawn() {
    return this.getSelectedInView().find(({ uuid, label_id }) => uuid === this.#lastDrawnUuid && label_id !== null);
  }

  /** @param {{ uuid: string }[]} boxes */
  select(boxes) {
    this.#spectrogram.select(
      BOX_LAYER,
      boxes.map(({ uuid }) => uuid),
    );
  }

  /** Fetch the stored boxes, which other users and other panels may have changed. */
  async reload() {
    const previousBoxes = new Map(this.#storedBoxes);
    const { span } = this.#options;
    const query = span ? `?start_s=${span.start_s}&end_s=${span.end_s}` : "";
    /** @type {StoredBox[]} */
    const boxes = await fetchAllPages(`/recordings/${this.#spectrogram.recording.id}/annotations${query}`);
    const retainedUuids = new Set([...this.#uuidsBeingEdited, ...boxes.map(({ uuid }) => uuid)]);
    for (const [uuid, box] of previousBoxes) {
      if (!retainedUuids.has(uuid) && !box.deleted && this.#storedBoxes.get(uuid) === box)
        this.#storedBoxes.delete(uuid);
    }
    await this.mergeStored(boxes);
  }

  /**
   * Merge `boxes` from the server into the local state.
   * @param {StoredBox[]} boxes
   * @returns {Promise<boolean>} False if a box was skipped because it is being edited.
   */
  async mergeStored(boxes) {
    if (boxes.some((box) => this.#hasUnexpectedLabel(box))) await this.#options.labels.reload();
    if (this.signal.aborted) return false;
    const uuidsBeingEdited = this.#uuidsBeingEdited;
    for (const box of boxes) if (!uuidsBeingEdited.has(box.uuid)) this.#storeBox(box);
    this.#refresh();
    return !boxes.some(({ uuid }) => uuidsBeingEdited.has(uuid));
  }

  /** A box that is being edited keeps the version that the edit started from, so that a conflict is detected. */
  get #uuidsBeingEdited() {
    return new Set(this.isTyping || this.#spectrogram.isDragging ? this.#spectrogram.selection.ids : []);
  }

  /** @param {Region} region */
  drawBox(region) {
    const { labels, outbox, history, origin, isNewBoxSure = () => true } = this.#options;
    const { recording, channel } = this.#spectrogram;
    const uuid = generateUuid();
    const values = { ...region, channel, origin, label_id: labels.selectedId, sure: isNewBoxSure() };
    outbox.add([{ kind: "draw", recording_id: recording.id, uuid, values }]);
    const after = this.#localBoxes.get(uuid);
    history.add({ title: "Draw", kind: BOX_LAYER, data: [{ before: { ...after, deleted: true }, after }] });
    this.select([{ uuid }]);
    this.#lastDrawnUuid = uuid;
    this.emit("change", null);
  }

  /**
   * @param {Map<string, Partial<BoxFields>>} fieldsByUuid By uuid.
   * @param {string} title
   */
  changeBoxes(fieldsByUuid, title) {
    const changes = [...fieldsByUuid].flatMap(([uuid, fields]) => {
      const before = this.#localBoxes.get(uuid);
      return before && Object.keys(diffFields(before, fields)).length
        ? [{ before, after: { ...before, ...fields } }]
        : [];
    });
    if (!changes.length || !this.canEdit) return;
    this.#enqueueEdits(changes.map(({ after }) => after));
    this.#options.history.add({ title, kind: BOX_LAYER, data: changes });
  }

  /**
   * Change the selected boxes that are in view.
   * @param {Partial<BoxFields>} fields
   * @param {string} title
   */
  changeSelected(fields, title) {
    this.changeBoxes(new Map(this.getSelectedInView().map(({ uuid }) => [uuid, fields])), title);
    this.reportSelectedOutOfView();
  }

  /**
   * Undo or redo `changes` on the boxes that are unchanged since that step. Those with later edits are skipped.
   * @param {{ before: Box, after: Box }[]} changes
   * @param {Direction} direction
   */
  #replay(changes, direction) {
    const targets = changes.flatMap(({ before, after }) => {
      const [from, to] = direction === "undo" ? [after, before] : [before, after];
      const currentBox = this.#localBoxes.get(from.uuid);
      return currentBox && !Object.keys(diffFields(currentBox, this.#resolveLabel(from))).length ? [to] : [];
    });
    this.#enqueueEdits(targets);
    const remainingBoxes = targets.filter(({ deleted }) => !deleted);
    this.select(remainingBoxes);
    if (targets.length) this.#spectrogram.scrollIntoView(remainingBoxes[0] ?? targets[0]);
    notifySkippedBoxes(changes.length - targets.length);
  }

  /** @param {Box[]} targets */
  #enqueueEdits(targets) {
    const recording_id = this.#spectrogram.recording.id;
    // An edit queued behind a pending one is based on the same version, regardless of what was fetched since.
    const pendingByUuid = new Map(this.#options.outbox.waiting.map((message) => [message.uuid, message]));
    /** @type {EditMessage[]} */
    const edits = targets.map((target) => {
      const { uuid } = target;
      const { id, version } = /** @type {Partial<EditMessage>} */ (
        pendingByUuid.get(uuid) ?? this.#storedBoxes.get(uuid) ?? {}
      );
      const values = diffFields(/** @type {Box} */ (this.#localBoxes.get(uuid)), this.#resolveLabel(target));
      return { kind: "edit", recording_id, uuid, id, version, values };
    });
    this.#options.outbox.add(edits);
  }

  /**
   * Return `box` with its label's merge target as `label_id`. The merge may be newer than `box`.
   * @param {Box} box
   * @returns {Box}
   */
  #resolveLabel(box) {
    const label_id = box.label_id && this.#options.labels.resolveId(box.label_id);
    return label_id === box.label_id ? box : { ...box, label_id };
  }

  /**
   * Return whether the label of `box` suggests that labels were added, merged or separated.
   * @param {StoredBox} box
   */
  #hasUnexpectedLabel(box) {
    const expected = this.#localBoxes.get(box.uuid) ?? this.#resolveLabel(box);
    return !this.#options.labels.has(box.label_id) || expected.label_id !== box.label_id;
  }

  /** @param {StoredBox} box */
  #storeBox(box) {
    if (box.version >= (this.#storedBoxes.get(box.uuid)?.version ?? 0)) this.#storedBoxes.set(box.uuid, box);
  }

  #refresh() {
    const { labels, outbox, user, origin, isVisible = () => true } = this.#options;
    const spectrogram = this.#spectrogram;
    this.#options.history.deleted = [...this.#storedBoxes.values()].filter(({ deleted }) => deleted);
    this.#localBoxes = new Map(this.#storedBoxes);
    for (const message of outbox.listWaiting(spectrogram.recording)) {
      const { uuid } = message;
      const box = this.#localBoxes.get(uuid);
      if (message.kind === "draw" && !box)
        this.#localBoxes.set(uuid, { ...BOX_DEFAULTS, ...message.values, uuid, author: user });
      if (message.kind === "edit" && box) this.#localBoxes.set(uuid, { ...box, ...message.values });
    }
    for (const [uuid, box] of this.#localBoxes) {
      // In the queue, "contested" would reveal another user's answer.
      const isStatusHidden = origin === "queue" && box.status === "contested";
      this.#localBoxes.set(uuid, this.#resolveLabel(isStatusHidden ? { ...box, status: undefined } : box));
    }
    this.all = [...this.#localBoxes.values()]
      .filter((box) => !box.deleted && isVisible(box))
      .sort((first, second) => first.start_s - second.start_s);

    const { name, colour } = labels.getAppearance(labels.current?.id ?? null);
    spectrogram.drawingStyle = this.canEdit ? { colour, text: name } : null;
    const shapes = this.all.map((box) => createShape(box, labels, spectrogram.channel));
    spectrogram.setLayer(BOX_LAYER, shapes, { selectable: true, editable: this.canEdit });
    this.emit("change", null);
  }
}

/** @type {(box: Box, labels: Labels, channel: number) => Shape} */
function createShape(box, labels, channel) {
  const { uuid: id, start_s, end_s, low_hz, high_hz } = box;
  const { name, colour } = labels.getAppearance(box.label_id);
  const qualifiers = [
    (box.status === "overruled" || (box.status === "contested" && box.sure)) && box.status,
    box.call_type,
    box.extent === "clip" && "somewhere here",
    box.channel !== channel && `channel ${box.channel + 1}`,
  ];
  const text = [box.sure ? name : `${name}?`, ...qualifiers].filter(Boolean).join(" · ");
  const shape = { id, start_s, end_s, low_hz, high_hz, colour, text };
  if (box.status === "overruled") return { ...shape, colour: OVERRULED_COLOUR, style: "crossed" };
  if (box.extent === "clip" || box.channel !== channel) return { ...shape, style: "dotted" };
  return { ...shape, style: box.sure && box.status !== "contested" ? "solid" : "dashed" };
}
