/** @import { Layer, Point, Rect, Selection, Shape } from "./types.js" */
/** @import { Viewport } from "./viewport.js" */

const DASH_PATTERNS = { dashed: [6, 4], dotted: [2, 3] };
/** @type {Record<string, number>} */
const BAND_OPACITY = { fill: 0.28, veil: 0.6, bar: 1 };
// Above this many visible boxes, tags and full outlines are illegible and lower the frame rate.
const MAX_DETAILED_SHAPES = 300;
const TAG_HEIGHT_PX = 17;
const HANDLE_SIZE_PX = 7;
const HIT_TOLERANCE_PX = 4;

/** @typedef {{ shape: Shape, rect: Rect }} ProjectedShape */

/** @param {Shape} shape */
export const isBand = ({ style }) => style !== undefined && style in BAND_OPACITY;

/**
 * Return the visible `shapes` with their pixel rectangles, clipped to 20 px outside `viewport`.
 * @param {Shape[]} shapes
 * @param {Viewport} viewport
 */
export function projectShapes(shapes, viewport) {
  const { view, width, height } = viewport;
  /** @type {ProjectedShape[]} */
  const projected = [];
  for (const shape of shapes) {
    if (shape.end_s < view.start_s || shape.start_s > view.end_s) continue;
    const rect = viewport.getRect(shape);
    if (rect.bottom < 0 || rect.top > height) continue;
    rect.left = Math.max(rect.left, -20);
    rect.right = Math.min(rect.right, width + 20);
    rect.top = Math.max(rect.top, -20);
    rect.bottom = Math.min(rect.bottom, height + 20);
    projected.push({ shape, rect });
  }
  return projected;
}

/**
 * Return the selectable shapes at `point`, smallest first, so that a box inside another can be selected.
 * @param {Map<string, Layer>} layers
 * @param {Viewport} viewport
 * @param {Point} point
 */
export function findShapesAt(layers, viewport, { x, y }) {
  const computeArea = (/** @type {Rect} */ rect) => (rect.right - rect.left) * (rect.bottom - rect.top);
  return [...layers]
    .filter(([, { selectable }]) => selectable)
    .flatMap(([layer, { shapes }]) =>
      projectShapes(shapes, viewport)
        .filter(
          ({ rect }) => Math.max(rect.left - x, x - rect.right, rect.top - y, y - rect.bottom) <= HIT_TOLERANCE_PX,
        )
        .map((projected) => ({ layer, ...projected })),
    )
    .sort((first, second) => computeArea(first.rect) - computeArea(second.rect));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Viewport} viewport
 * @param {{ layers: Map<string, Layer>, selection: Selection, dragged: Shape[] }} scene
 */
export function paintShapes(context, viewport, { layers, selection, dragged }) {
  const draggedById = new Map(dragged.map((shape) => [shape.id, shape]));
  const selectedIds = new Set(selection.ids);
  /** @type {ProjectedShape[]} */
  const unselectedShapes = [];
  /** @type {ProjectedShape[]} */
  const selectedShapes = [];
  for (const [name, layer] of layers) {
    const isActive = name === selection.layer;
    const shapes =
      isActive && draggedById.size ? layer.shapes.map((shape) => draggedById.get(shape.id) ?? shape) : layer.shapes;
    for (const projected of projectShapes(shapes, viewport)) {
      const { id } = projected.shape;
      if (isBand(projected.shape)) paintBand(context, projected, viewport.height);
      else (isActive && selectedIds.has(id) ? selectedShapes : unselectedShapes).push(projected);
    }
  }
  const newShape = draggedById.get("");
  if (newShape) unselectedShapes.push(...projectShapes([newShape], viewport));

  const isDense = unselectedShapes.length + selectedShapes.length > MAX_DETAILED_SHAPES;
  if (isDense) paintHairlines(context, unselectedShapes);
  else {
    for (const projected of unselectedShapes) {
      if (isInterval(projected.shape)) paintInterval(context, projected);
      else paintOutline(context, projected, 1.5);
    }
  }
  if (selectedShapes.length > MAX_DETAILED_SHAPES) paintHairlines(context, selectedShapes, "#ffffff");
  else for (const projected of selectedShapes) paintOutline(context, projected, 2.5);
  paintTags(
    context,
    [...selectedShapes.slice(0, MAX_DETAILED_SHAPES), ...(isDense ? [] : unselectedShapes)],
    viewport.width,
  );
  if (selectedShapes.length <= MAX_DETAILED_SHAPES && layers.get(selection.layer)?.editable) {
    for (const { rect } of selectedShapes) paintHandles(context, rect, selectedIds.size === 1);
  }
}

/** @type {(context: CanvasRenderingContext2D, projected: ProjectedShape, height: number) => void} */
export function paintBand(context, { shape, rect }, height) {
  const [top, bottom] = shape.style === "bar" ? [height - 4, height] : [rect.top, rect.bottom];
  context.fillStyle = shape.colour;
  context.globalAlpha = BAND_OPACITY[shape.style ?? ""];
  context.fillRect(rect.left, top, Math.max(rect.right - rect.left, 1), bottom - top);
  context.globalAlpha = 1;
}

/** @type {(context: CanvasRenderingContext2D, projected: ProjectedShape, lineWidth: number) => void} */
function paintOutline(context, { shape, rect }, lineWidth) {
  const bounds = /** @type {const} */ ([
    rect.left,
    rect.top,
    Math.max(rect.right - rect.left, 1),
    rect.bottom - rect.top,
  ]);
  // A dark border gives every colour contrast on every colour map.
  Object.assign(context, { strokeStyle: "#0009", lineWidth: lineWidth + 2 }).strokeRect(...bounds);
  context.setLineDash(shape.style === "dashed" || shape.style === "dotted" ? DASH_PATTERNS[shape.style] : []);
  Object.assign(context, { strokeStyle: shape.colour, lineWidth }).strokeRect(...bounds);
  context.setLineDash([]);
  if (shape.style !== "crossed") return;
  context.beginPath();
  context.moveTo(rect.left, rect.top);
  context.lineTo(rect.right, rect.bottom);
  context.moveTo(rect.left, rect.bottom);
  context.lineTo(rect.right, rect.top);
  context.stroke();
}

/** @param {Shape} shape */
const isInterval = ({ low_hz, high_hz, style }) => low_hz === null && high_hz === null && style === "solid";

/**
 * Paint a shape without frequency limits as faint sides and a bar: full-height outlines would obscure the spectrogram.
 * @type {(context: CanvasRenderingContext2D, projected: ProjectedShape) => void}
 */
function paintInterval(context, { shape, rect: { left, top, right, bottom } }) {
  Object.assign(context, { fillStyle: shape.colour, globalAlpha: 0.3 });
  for (const x of [left, right]) context.fillRect(Math.round(x), top, 1, bottom - top);
  context.globalAlpha = 1;
  context.fillRect(left, Math.max(top, 0) + TAG_HEIGHT_PX + 1, Math.max(right - left, 2), 5);
}

/**
 * Paint 1 px outlines on whole pixels, grouped by colour. Thousands of boxes take a few milliseconds.
 * @type {(context: CanvasRenderingContext2D, shapes: ProjectedShape[], colour?: string) => void}
 */
export function paintHairlines(context, shapes, colour) {
  /** @type {Map<string, Rect[]>} */
  const rectsByColour = new Map();
  for (const { shape, rect } of shapes) {
    const rects = rectsByColour.get(colour ?? shape.colour);
    if (rects) rects.push(rect);
    else rectsByColour.set(colour ?? shape.colour, [rect]);
  }
  for (const [fill, rects] of rectsByColour) {
    context.fillStyle = fill;
    for (const rect of rects) {
      const left = Math.round(rect.left);
      const top = Math.round(rect.top);
      const width = Math.round(rect.right) - left;
      const height = Math.max(Math.round(rect.bottom) - top, 1);
      context.fillRect(left, top, width > 3 ? 1 : Math.max(width, 1), height);
      if (width <= 3) continue;
      context.fillRect(left + width - 1, top, 1, height);
      context.fillRect(left, top, width, 1);
      context.fillRect(left, top + height - 1, width, 1);
    }
  }
}

/**
 * Paint each shape's `text` above its box. A tag that would overlap an earlier one is skipped.
 * @type {(context: CanvasRenderingContext2D, shapes: ProjectedShape[], plotWidth: number) => void}
 */
function paintTags(context, shapes, plotWidth) {
  /** @type {Rect[]} */
  const paintedTags = [];
  context.font = "500 12px system-ui, sans-serif";
  context.textBaseline = "middle";
  for (const { shape, rect } of shapes) {
    if (!shape.text) continue;
    const text = shape.text.length > 36 ? `${shape.text.slice(0, 35)}…` : shape.text;
    const width = context.measureText(text).width + 11;
    const left = Math.max(0, Math.min(rect.left - 1, plotWidth - width));
    const top = Math.max(0, rect.top - TAG_HEIGHT_PX - 1);
    const tag = { left, top, right: left + width, bottom: top + TAG_HEIGHT_PX };
    if (paintedTags.some((paintedTag) => hasOverlap(tag, paintedTag))) continue;
    paintedTags.push(tag);
    Object.assign(context, { fillStyle: "#101318d9" }).fillRect(left, top, width, TAG_HEIGHT_PX);
    Object.assign(context, { fillStyle: shape.colour }).fillRect(left, top, 3, TAG_HEIGHT_PX);
    Object.assign(context, { fillStyle: "#fff" }).fillText(text, left + 7, top + TAG_HEIGHT_PX / 2 + 0.5);
  }
}

/** @type {(first: Rect, second: Rect) => boolean} */
export const hasOverlap = (first, second) =>
  first.left <= second.right && second.left <= first.right && first.top <= second.bottom && second.top <= first.bottom;

/** @type {(context: CanvasRenderingContext2D, rect: Rect, resizable: boolean) => void} */
function paintHandles(context, { left, top, right, bottom }, resizable) {
  Object.assign(context, { fillStyle: "#ffffff1f" }).fillRect(left, top, right - left, bottom - top);
  if (!resizable) return;
  Object.assign(context, { fillStyle: "#fff", strokeStyle: "#000a", lineWidth: 1 });
  for (const x of [left, right]) {
    for (const y of [top, bottom]) {
      context.fillRect(x - HANDLE_SIZE_PX / 2, y - HANDLE_SIZE_PX / 2, HANDLE_SIZE_PX, HANDLE_SIZE_PX);
      context.strokeRect(x - HANDLE_SIZE_PX / 2, y - HANDLE_SIZE_PX / 2, HANDLE_SIZE_PX, HANDLE_SIZE_PX);
    }
  }
}
