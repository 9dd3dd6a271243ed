/** @import { Point } from "./types.js" */
import { getPointerPosition } from "./canvas.js";

/**
 * @typedef {object} DragHandlers
 * @property {(point: Point, previous: Point) => void} move
 * @property {(point: Point) => void} [drop]
 * @property {() => void} [click] The pointer was released without moving more than `DRAG_THRESHOLD_PX`.
 * @property {() => void} [cancel] Escape was pressed, a second pointer went down, or `pointercancel` fired.
 */

export const DRAG_THRESHOLD_PX = 4;

/**
 * Capture the pointer of `downEvent`, and call the handlers until it is released.
 * @param {HTMLElement} element
 * @param {PointerEvent} downEvent
 * @param {DragHandlers} drag
 */
export function trackDrag(element, downEvent, { move, drop, click, cancel }) {
  const abortController = new AbortController();
  const options = { signal: abortController.signal };
  const start = getPointerPosition(element, downEvent);
  let [previous, isDragging] = [start, false];
  const cancelDrag = () => {
    abortController.abort();
    cancel?.();
  };

  element.setPointerCapture(downEvent.pointerId);
  element.addEventListener(
    "pointermove",
    (event) => {
      const point = getPointerPosition(element, event);
      isDragging ||= Math.hypot(point.x - start.x, point.y - start.y) > DRAG_THRESHOLD_PX;
      if (!isDragging) return;
      move(point, previous);
      previous = point;
    },
    options,
  );
  element.addEventListener(
    "pointerup",
    (event) => {
      abortController.abort();
      if (isDragging) drop?.(getPointerPosition(element, event));
      else click?.();
    },
    options,
  );
  element.addEventListener("pointercancel", cancelDrag, options);
  element.addEventListener("pointerdown", (event) => event !== downEvent && cancelDrag(), options);
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "Escape") return;
      event.stopPropagation();
      cancelDrag();
    },
    { ...options, capture: true },
  );
}
