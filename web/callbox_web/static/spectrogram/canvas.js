/**
 * Resize `canvas` to `size` at device resolution, clear it, and return its context, scaled to CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {{ width: number, height: number }} size
 */
export function resetCanvas(canvas, { width, height }) {
  const [columns, rows] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(columns / width, 0, 0, rows / height, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/**
 * Return a function that schedules `paint` for the next animation frame, at most once per frame.
 * @param {() => void} paint
 */
export function throttleToFrame(paint) {
  let isScheduled = false;
  return () => {
    if (isScheduled) return;
    isScheduled = true;
    requestAnimationFrame(() => {
      isScheduled = false;
      paint();
    });
  };
}

/**
 * @param {Element} element
 * @param {MouseEvent} event
 * @returns {import("./types.js").Point}
 */
export function getPointerPosition(element, event) {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}
