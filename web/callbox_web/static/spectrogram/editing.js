/** @import { DragHandlers } from "./drag.js" */
/** @import { Spectrogram } from "./spectrogram.js" */
/** @import { Point, Rect, Region, Shape } from "./types.js" */
/** @import { Viewport } from "./viewport.js" */
import { getPointerPosition } from "./canvas.js";
import { DRAG_THRESHOLD_PX, trackDrag } from "./drag.js";
import { findShapesAt, hasOverlap, projectShapes } from "./shapes.js";
import { clamp } from "./viewport.js";

/** @typedef {string} DragHandle The dragged edges, as compass points such as "nw"; "" drags the whole box. */

const EDGE_TOLERANCE_PX = 6;
const MIN_BOX_SIZE_PX = 2;

/**
 * Enable drawing, selecting, moving and resizing with the primary button or a single touch.
 * @param {Spectrogram} spectrogram
 */
export function enableEditing(spectrogram) {
  const { elements, signal } = spectrogram;
  elements.plot.addEventListener(
    "pointerdown",
    (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      const point = getPointerPosition(elements.plot, event);
      const isAdditive = event.shiftKey || event.ctrlKey || event.metaKey;
      const handle = isAdditive || event.altKey ? null : findHandleAt(spectrogram, point);
      trackDrag(elements.plot, event, {
        ...(handle === null
          ? createRectangleDrag(spectrogram, point, isAdditive)
          : createEditDrag(spectrogram, point, handle)),
        click: () => handleClick(spectrogram, point, isAdditive),
        cancel: () => spectrogram.setDraggedShapes([]),
      });
    },
    { signal },
  );
  elements.plot.addEventListener(
    "pointermove",
    (event) => {
      if (event.buttons) return;
      const handle = event.altKey ? null : findHandleAt(spectrogram, getPointerPosition(elements.plot, event));
      elements.plot.style.cursor = handle === null ? "" : handle ? `${handle}-resize` : "move";
    },
    { signal },
  );
}

/**
 * Return the handle at `point`, or null. Only selected boxes have handles: a drag inside another draws a new box.
 * @type {(spectrogram: Spectrogram, point: Point) => DragHandle | null}
 */
function findHandleAt(spectrogram, { x, y }) {
  if (!spectrogram.layers.get(spectrogram.selection.layer)?.editable) return null;
  const shapes = spectrogram.selectedShapes;
  for (const { rect } of projectShapes(shapes, spectrogram.viewport)) {
    const { left, top, right, bottom } = rect;
    if (Math.max(left - x, x - right, top - y, y - bottom) > EDGE_TOLERANCE_PX) continue;
    if (shapes.length > 1) return "";
    // The edge zones shrink with the box, so that the centre of a small box still moves it.
    const [dx, dy] = [Math.min(EDGE_TOLERANCE_PX, (right - left) / 4), Math.min(EDGE_TOLERANCE_PX, (bottom - top) / 4)];
    return (y < top + dy ? "n" : y > bottom - dy ? "s" : "") + (x < left + dx ? "w" : x > right - dx ? "e" : "");
  }
  return null;
}

/**
 * Select the smallest box at `point`; repeated clicks cycle through the boxes there. Without a hit, set the cursor.
 * @type {(spectrogram: Spectrogram, point: Point, isAdditive: boolean) => void}
 */
function handleClick(spectrogram, point, isAdditive) {
  const { layer, ids } = spectrogram.selection;
  const hits = findShapesAt(spectrogram.layers, spectrogram.viewport, point);
  const selectedIndex = hits.findIndex((hit) => hit.layer === layer && ids.includes(hit.shape.id));
  const hit = hits[isAdditive || ids.length > 1 ? 0 : (selectedIndex + 1) % hits.length];
  if (!hit) {
    if (!isAdditive) spectrogram.select(layer, []);
    spectrogram.setCursor(spectrogram.viewport.time(point.x));
  } else if (isAdditive && hit.layer === layer) {
    spectrogram.select(layer, selectedIndex === 0 ? ids.filter((id) => id !== hit.shape.id) : [...ids, hit.shape.id]);
  } else spectrogram.select(hit.layer, [hit.shape.id]);
}

/**
 * Return the handlers that draw a new box or, if `isSelecting`, select the boxes that the rectangle overlaps.
 * @type {(spectrogram: Spectrogram, start: Point, isSelecting: boolean) => DragHandlers}
 */
function createRectangleDrag(spectrogram, start, isSelecting) {
  const { viewport } = spectrogram;
  // Stored in seconds and Hz, because playback or the wheel may move the view during the drag.
  const corner = { time_s: viewport.time(start.x), hz: viewport.hz(start.y) };
  const getRegionTo = (/** @type {Point} */ point) => {
    const { x, y } = viewport.clampPoint(point);
    const [time_s, hz] = [viewport.time(x), viewport.hz(y)];
    return normalizeRegion({ start_s: corner.time_s, end_s: time_s, low_hz: corner.hz, high_hz: hz }, viewport);
  };
  const drawingStyle = isSelecting ? null : spectrogram.drawingStyle;
  return {
    move(point) {
      if (!drawingStyle && !isSelecting) return;
      spectrogram.setDraggedShapes([
        { id: "", ...getRegionTo(point), ...(drawingStyle ?? { colour: "#fff", style: "dotted" }) },
      ]);
    },
    drop(point) {
      spectrogram.setDraggedShapes([]);
      const region = getRegionTo(point);
      const rect = viewport.getRect(region);
      if (isSelecting) selectOverlapping(spectrogram, rect);
      else if (drawingStyle && hasMinSize(rect)) spectrogram.emit("draw", region);
    },
  };
}

/** @type {(spectrogram: Spectrogram, selectionRect: Rect) => void} */
function selectOverlapping(spectrogram, selectionRect) {
  const { layer: activeLayer, ids } = spectrogram.selection;
  const layers = [...spectrogram.layers].sort(
    ([first], [second]) => Number(second === activeLayer) - Number(first === activeLayer),
  );
  for (const [name, { shapes, selectable }] of layers) {
    const overlapping = selectable
      ? projectShapes(shapes, spectrogram.viewport).filter(({ rect }) => hasOverlap(rect, selectionRect))
      : [];
    if (!overlapping.length) continue;
    spectrogram.select(name, [...(name === activeLayer ? ids : []), ...overlapping.map(({ shape }) => shape.id)]);
    return;
  }
}

/** @type {(spectrogram: Spectrogram, start: Point, handle: DragHandle) => DragHandlers} */
function createEditDrag(spectrogram, start, handle) {
  const { viewport, selectedShapesInView: shapes } = spectrogram;
  const start_s = viewport.time(start.x);
  const getEditedShapes = (/** @type {Point} */ point) => {
    const { x, y } = viewport.clampPoint(point);
    const dx = x - viewport.x(start_s);
    // A drag along one axis ignores the pointer's jitter along the other.
    const isHorizontal = Math.abs(y - start.y) <= DRAG_THRESHOLD_PX && Math.abs(dx) > DRAG_THRESHOLD_PX;
    const isVertical = Math.abs(dx) <= DRAG_THRESHOLD_PX && Math.abs(y - start.y) > DRAG_THRESHOLD_PX;
    const [shift_s, dy] = [isVertical ? 0 : viewport.time(x) - start_s, isHorizontal ? 0 : y - start.y];
    return handle ? [resizeShape(shapes[0], handle, shift_s, dy, viewport)] : moveShapes(shapes, shift_s, dy, viewport);
  };
  return {
    move: (point) => spectrogram.setDraggedShapes(getEditedShapes(point)),
    drop(point) {
      spectrogram.setDraggedShapes([]);
      const editedShapes = getEditedShapes(point);
      if (!handle || hasMinSize(viewport.getRect(editedShapes[0]), 0.01)) spectrogram.emitEdit(editedShapes);
    },
  };
}

/**
 * Return `shapes` moved together by `shift_s` and `dy`, clamped to the recording. A null frequency limit stays null.
 * @type {(shapes: Shape[], shift_s: number, dy: number, viewport: Viewport) => Shape[]}
 */
export function moveShapes(shapes, shift_s, dy, viewport) {
  let [clampedShift_s, clampedDy] = [shift_s, dy];
  for (const shape of shapes) {
    clampedShift_s = clamp(clampedShift_s, -shape.start_s, viewport.recording.duration_s - shape.end_s);
    if (shape.high_hz !== null)
      clampedDy = Math.max(clampedDy, viewport.y(viewport.nyquist_hz) - viewport.y(shape.high_hz));
    if (shape.low_hz !== null) clampedDy = Math.min(clampedDy, viewport.y(0) - viewport.y(shape.low_hz));
  }
  const shiftLimit = (/** @type {number | null} */ hz) => (hz === null ? hz : viewport.shiftFrequency(hz, clampedDy));
  return shapes.map((shape) => {
    const times = { start_s: shape.start_s + clampedShift_s, end_s: shape.end_s + clampedShift_s };
    const band = { low_hz: shiftLimit(shape.low_hz), high_hz: shiftLimit(shape.high_hz) };
    return { ...shape, ...normalizeRegion({ ...times, ...band }, viewport, shape) };
  });
}

/** @type {(shape: Shape, handle: DragHandle, shift_s: number, dy: number, viewport: Viewport) => Shape} */
function resizeShape(shape, handle, shift_s, dy, viewport) {
  const [low_hz, high_hz] = [shape.low_hz ?? 0, shape.high_hz ?? viewport.nyquist_hz];
  const band = dy !== 0 &&
    /[ns]/.test(handle) && {
      low_hz: handle.includes("s") ? viewport.shiftFrequency(low_hz, dy) : low_hz,
      high_hz: handle.includes("n") ? viewport.shiftFrequency(high_hz, dy) : high_hz,
    };
  const start_s = shape.start_s + (handle.includes("w") ? shift_s : 0);
  const end_s = shape.end_s + (handle.includes("e") ? shift_s : 0);
  return { ...shape, ...normalizeRegion({ ...shape, ...band, start_s, end_s }, viewport, shape) };
}

/**
 * Return `region` with its limits sorted, clamped to the recording, and rounded to 1 µs and 0.01 Hz.
 * A limit that equals the one in `original` is not rounded.
 * @type {(region: Region, viewport: Viewport, original?: Region) => Region}
 */
function normalizeRegion(region, { recording, nyquist_hz }, original) {
  /** @type {(value: number, name: keyof Region, decimals: number, max: number) => number} */
  const roundLimit = (value, name, decimals, max) =>
    value === original?.[name] ? value : clamp(Number(value.toFixed(decimals)), 0, max);
  const [start_s, end_s] = /** @type {const} */ (["start_s", "end_s"])
    .map((name) => roundLimit(region[name], name, 6, recording.duration_s))
    .sort((first, second) => first - second);
  const [first, second] = /** @type {const} */ (["low_hz", "high_hz"]).map(
    (name) => region[name] && roundLimit(region[name], name, 2, nyquist_hz),
  );
  const isReversed = first !== null && second !== null && first > second;
  return { start_s, end_s, low_hz: isReversed ? second : first, high_hz: isReversed ? first : second };
}

/** @type {(rect: Rect, minSize?: number) => boolean} */
const hasMinSize = ({ left, top, right, bottom }, minSize = MIN_BOX_SIZE_PX) =>
  Math.min(right - left, bottom - top) >= minSize;
