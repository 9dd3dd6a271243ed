/** @import { Spectrogram } from "./spectrogram.js" */
import { findElement } from "../shared/dom.js";
import { getPointerPosition } from "./canvas.js";
import { formatClock, formatFrequency, formatTime } from "./format.js";

/**
 * Update the cursor, playhead, hover readout and error banner. They are DOM elements, so they need no repaint.
 * @param {Spectrogram} spectrogram
 */
export function enableMarkers(spectrogram) {
  const { element, viewport, elements, signal } = spectrogram;
  const [cursor, playhead, readout, errorBanner] = ["cursor", "playhead", "readout", "problem"].map((name) =>
    findElement(element, `.spectrogram-${name}`, HTMLElement),
  );

  /** @type {(marker: HTMLElement, time_s: number | null) => void} */
  const positionMarker = (marker, time_s) => {
    marker.hidden = time_s === null;
    marker.style.translate = `${viewport.x(time_s ?? 0)}px`;
  };
  spectrogram.on("cursor", (time_s) => positionMarker(cursor, time_s));
  spectrogram.on("view", () => positionMarker(cursor, spectrogram.cursor_s));

  let wasInView = false;
  spectrogram.on("playhead", (time_s) => {
    const { start_s, end_s } = viewport.view;
    // Advance the view when the playhead leaves it, unless the user has moved the view away from the playhead.
    if (time_s !== null && wasInView && time_s > end_s && time_s < end_s + viewport.span_s) {
      spectrogram.setView({ start_s: end_s, end_s: end_s + viewport.span_s });
    }
    wasInView = time_s !== null && time_s >= start_s && time_s <= end_s;
    positionMarker(playhead, time_s);
  });
  spectrogram.on("view", () => {
    wasInView = false;
  });

  for (const name of /** @type {const} */ (["pointermove", "wheel"])) {
    elements.plot.addEventListener(
      name,
      (event) => {
        const { x, y } = viewport.clampPoint(getPointerPosition(elements.plot, event));
        spectrogram.emit("hover", { time_s: viewport.time(x), hz: viewport.hz(y) });
      },
      { signal, passive: true },
    );
  }
  elements.plot.addEventListener("pointerleave", () => spectrogram.emit("hover", null), { signal });
  spectrogram.on("hover", (point) => {
    readout.hidden = !point;
    if (!point) return;
    const time = formatTime(point.time_s, viewport.span_s < 0.5 ? 4 : 3);
    const fields = [time, formatFrequency(point.hz), formatClock(spectrogram.recording, point.time_s)];
    readout.textContent = fields.filter(Boolean).join("  ·  ");
  });

  spectrogram.on("problem", (message) => {
    errorBanner.hidden = !message;
    errorBanner.textContent = message;
  });
}
