/** @import { Spectrogram } from "./spectrogram.js" */
import { findElement } from "../shared/dom.js";
import { getPointerPosition, resetCanvas, throttleToFrame } from "./canvas.js";
import { trackDrag } from "./drag.js";
import { DEFAULT_SETTINGS } from "./settings.js";
import { isBand, paintBand, paintHairlines, projectShapes } from "./shapes.js";
import { listTileAddresses, TileRenderer } from "./tile-renderer.js";
import { Viewport } from "./viewport.js";

/** The strip that shows the whole recording with every layer, and the current view's position in it. */
export class Overview {
  /**
   * @param {HTMLElement} element
   * @param {Spectrogram} spectrogram
   */
  constructor(element, spectrogram) {
    const { signal, tiles } = spectrogram;
    const canvas = findElement(element, "canvas", HTMLCanvasElement);
    const viewIndicator = findElement(element, ".spectrogram-frame", HTMLElement);
    const viewport = new Viewport(spectrogram.recording);
    this.renderer = new TileRenderer(tiles, viewport);

    this.repaint = throttleToFrame(() => {
      if (signal.aborted || !element.clientWidth) return;
      Object.assign(viewport, { width: element.clientWidth, height: element.clientHeight });
      viewport.isLogScale = spectrogram.viewport.isLogScale;
      viewport.set(spectrogram.defaultBand);
      // Always the default analysis, whose overview is precomputed when a recording is added.
      const analysis = { channel: spectrogram.channel, fft_size: DEFAULT_SETTINGS.fft_size, denoise: true };
      const addresses = listTileAddresses(viewport, analysis);
      tiles.requestTiles(2, addresses);
      const context = resetCanvas(canvas, viewport);
      this.renderer.paint(context, addresses);
      for (const { shapes } of spectrogram.layers.values()) {
        const projectedShapes = projectShapes(shapes, viewport);
        for (const band of projectedShapes.filter(({ shape }) => isBand(shape)))
          paintBand(context, band, viewport.height);
        paintHairlines(
          context,
          projectedShapes.filter(({ shape }) => !isBand(shape)),
        );
      }
    });

    spectrogram.on("view", ({ start_s, end_s }) => {
      const { duration_s } = spectrogram.recording;
      viewIndicator.style.left = `${(100 * start_s) / duration_s}%`;
      viewIndicator.style.width = `${(100 * (end_s - start_s)) / duration_s}%`;
    });

    const centreView = (/** @type {number} */ time_s) => {
      const halfSpan_s = spectrogram.viewport.span_s / 2;
      spectrogram.setView({ start_s: time_s - halfSpan_s, end_s: time_s + halfSpan_s });
    };
    element.addEventListener(
      "pointerdown",
      (event) => {
        const { start_s, end_s } = spectrogram.view;
        const time_s = viewport.time(getPointerPosition(element, event).x);
        const grabOffset_s = time_s >= start_s && time_s <= end_s ? time_s - (start_s + end_s) / 2 : 0;
        centreView(time_s - grabOffset_s);
        trackDrag(element, event, { move: ({ x }) => centreView(viewport.time(x) - grabOffset_s) });
      },
      { signal },
    );
  }
}
