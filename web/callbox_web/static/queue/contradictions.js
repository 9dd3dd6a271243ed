// An answer marks its unticked labels absent. This asks for confirmation if the user's boxes or earlier ticks disagree.
/** @import { Span } from "../spectrogram/types.js" */
/** @import { Boxes } from "../workspace/boxes.js" */
/** @import { Labels } from "../workspace/labels.js" */
/** @import { Box } from "../workspace/types.js" */
/** @import { Offer, Ticks } from "./clip.js" */
import { formatCount } from "../shared/text-format.js";
import { showChoiceDialog } from "./choice-dialog.js";

// MIN_OVERLAP_S of the server, by which a box makes its label present in a window.
const MIN_OVERLAP_S = 0.25;

/**
 * Call `save` with `ticks`, or with the ticks that the user confirms. It is not called if the user cancels.
 * @param {Ticks} ticks
 * @param {{ offer: Offer, boxes: Boxes, labels: Labels, earlierTicks: Ticks }} context `earlierTicks` are those of a
 * stored answer that the user has not unticked.
 * @param {(ticks: Ticks) => void} save
 */
export function resolveContradictions(ticks, { offer, boxes, labels, earlierTicks }, save) {
  const getName = (/** @type {number | null} */ id) => labels.getAppearance(id).name;
  const tickedNames = new Set([...ticks.keys()].map(getName));
  const isUnticked = (/** @type {number | null} */ id) => id !== null && !tickedNames.has(getName(id));
  const untickedBoxes = boxes.all.filter(
    (box) => isUnticked(box.label_id) && box.channel === offer.recording.channel && countsInSpan(box, offer),
  );
  const conflictingTicks = new Map([...earlierTicks].filter(([id]) => isUnticked(id)));
  for (const box of untickedBoxes) {
    if (box.label_id !== null) conflictingTicks.set(box.label_id, conflictingTicks.get(box.label_id) || box.sure);
  }
  if (!conflictingTicks.size) return save(ticks);

  const names = [...new Set([...conflictingTicks.keys()].map(getName))].join(", ");
  const [text, removeButtonText] = untickedBoxes.length
    ? [
        `You have ${formatCount(untickedBoxes.length, "box", "boxes")} in this clip that your answer contradicts.`,
        untickedBoxes.length > 1 ? "No, remove the boxes" : "No, remove the box",
      ]
    : ["You said so when you answered this clip before.", "No, replace that answer"];
  showChoiceDialog(`Is ${names} in this clip?`, text, {
    "Yes, save it as heard": () => save(new Map([...ticks, ...conflictingTicks])),
    [removeButtonText]() {
      boxes.changeBoxes(new Map(untickedBoxes.map(({ uuid }) => [uuid, { deleted: true }])), "Delete");
      save(ticks);
    },
  });
}

/** @type {(box: Box, span: Span) => boolean} */
function countsInSpan(box, span) {
  const overlap_s = Math.min(box.end_s, span.end_s) - Math.max(box.start_s, span.start_s);
  return overlap_s >= Math.min(MIN_OVERLAP_S, (box.end_s - box.start_s) / 2, (span.end_s - span.start_s) / 2);
}
