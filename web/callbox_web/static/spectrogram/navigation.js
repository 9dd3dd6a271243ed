/** @import { Spectrogram } from "./spectrogram.js" */
/** @import { Point } from "./types.js" */
import { getPointerPosition } from "./canvas.js";
import { trackDrag } from "./drag.js";
import { clamp } from "./viewport.js";

const WHEEL_LINE_HEIGHT_PX = 32;

/**
 * Enable zooming and panning by wheel, trackpad, two-finger touch, right or middle button, and dragging the axes.
 * @param {Spectrogram} spectrogram
 */
export function enableNavigation(spectrogram) {
  const { viewport, elements, signal } = spectrogram;
  const { plot, timeAxis, frequencyAxis } = elements;

  for (const element of [plot, timeAxis, frequencyAxis]) {
    element.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const { x, y } = getPointerPosition(plot, event);
        const [dx, dy] = [event.deltaX, event.deltaY].map(
          (delta) => delta * (event.deltaMode ? WHEEL_LINE_HEIGHT_PX : 1),
        );
        // Browsers report a trackpad pinch as small wheel deltas with `ctrlKey` set.
        const factor = 2 ** clamp(-dy / (event.ctrlKey ? 100 : 300), -0.6, 0.6);
        if (event.altKey || element === frequencyAxis) spectrogram.setView(viewport.movedInFrequency({ y, factor }));
        else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) {
          spectrogram.setView(viewport.movedInTime({ shift: -(dx || dy) }));
        } else spectrogram.setView(viewport.movedInTime({ x, factor }));
      },
      { signal, passive: false },
    );

    element.addEventListener(
      "pointerdown",
      (event) => {
        if (element === plot && event.button === 0) return;
        event.preventDefault();
        trackDrag(element, event, {
          move: (point, previous) =>
            spectrogram.setView({
              ...(element !== frequencyAxis && viewport.movedInTime({ shift: point.x - previous.x })),
              ...(element !== timeAxis && viewport.movedInFrequency({ shift: point.y - previous.y })),
            }),
        });
      },
      { signal },
    );
  }
  plot.addEventListener("contextmenu", (event) => event.preventDefault(), { signal });
  frequencyAxis.addEventListener("dblclick", () => spectrogram.setView(spectrogram.defaultBand), { signal });
  enablePinch(spectrogram);
}

/** @param {Spectrogram} spectrogram */
function enablePinch(spectrogram) {
  const { viewport, elements, signal } = spectrogram;
  /** @type {Map<number, Point>} */
  const touchPoints = new Map();
  /** @type {(name: `pointer${"down" | "move" | "up" | "cancel"}`, listener: (event: PointerEvent) => void) => void} */
  const addTouchListener = (name, listener) =>
    elements.plot.addEventListener(name, (event) => event.pointerType === "touch" && listener(event), { signal });

  addTouchListener("pointerdown", (event) =>
    touchPoints.set(event.pointerId, getPointerPosition(elements.plot, event)),
  );
  addTouchListener("pointerup", (event) => touchPoints.delete(event.pointerId));
  addTouchListener("pointercancel", (event) => touchPoints.delete(event.pointerId));
  addTouchListener("pointermove", (event) => {
    const [previous, current] = [touchPoints.get(event.pointerId), getPointerPosition(elements.plot, event)];
    const otherTouch = [...touchPoints].find(([id]) => id !== event.pointerId)?.[1];
    touchPoints.set(event.pointerId, current);
    if (!previous || !otherTouch) return;
    // Distances are floored at 80 px: the ratio of smaller ones along an axis is mostly noise.
    const getScaleFactor = (/** @type {"x" | "y"} */ axis) =>
      Math.max(Math.abs(current[axis] - otherTouch[axis]), 80) /
      Math.max(Math.abs(previous[axis] - otherTouch[axis]), 80);
    const [x, y] = [(previous.x + otherTouch.x) / 2, (previous.y + otherTouch.y) / 2];
    spectrogram.setView({
      ...viewport.movedInTime({ x, factor: getScaleFactor("x"), shift: (current.x - previous.x) / 2 }),
      ...viewport.movedInFrequency({ y, factor: getScaleFactor("y"), shift: (current.y - previous.y) / 2 }),
    });
  });
}
