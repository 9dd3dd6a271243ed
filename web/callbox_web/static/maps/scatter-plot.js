/** @import { Point } from "../spectrogram/types.js" */

import { Emitter } from "../shared/emitter.js";
import { getPointerPosition, throttleToFrame } from "../spectrogram/canvas.js";
import { trackDrag } from "../spectrogram/drag.js";
import { rasterizePoints } from "./point-rasterizer.js";

const MARGIN_PX = 16;
const HIT_RADIUS_PX = 10;
const MAX_ZOOM = 500;
const TRANSITION_MS = 400;
const WHITE = 0xffffffff;

/**
 * @typedef {object} PointStyle
 * @property {Uint32Array} colours
 * @property {number[]} order
 * @property {Set<number>} selected
 *
 * @typedef {object} ScatterPlotEvents
 * @property {{ index: number, event: PointerEvent } | null} hover
 * @property {number} pick
 * @property {{ indices: number[], event: PointerEvent }} lasso
 * @property {boolean} zoom Whether the view is zoomed or panned.
 */

/**
 * A scatter plot. Points are rasterized directly into an ImageData, so 100,000 of them paint within one frame.
 * @extends {Emitter<ScatterPlotEvents>}
 */
export class ScatterPlot extends Emitter {
  /** @type {PointStyle} */
  #style = { colours: new Uint32Array(), order: [], selected: new Set() };
  /** Normalized to the range -1 to 1 on both axes. */
  #coordinates = new Float32Array();
  #previousCoordinates = new Float32Array();
  #transitionStartMs = 0;
  /** The position at which each point was last painted, in CSS pixels. */
  screenPositions = new Float32Array();
  #view = { zoom: 1, x: 0, y: 0 };
  /** @type {Point[]} */
  #lasso = [];
  /** @type {number[]} */
  #highlightedIndices = [];
  #image = new ImageData(1, 1);
  #isImageStale = true;
  #canvas;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    super();
    this.#canvas = canvas;
    new ResizeObserver(() => this.#repaint()).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.#handlePointerDown(event));
    canvas.addEventListener("pointermove", (event) => {
      const index = event.buttons ? -1 : this.#findNearestPoint(getPointerPosition(canvas, event));
      this.emit("hover", index < 0 ? null : { index, event });
    });
    canvas.addEventListener("pointerleave", () => this.emit("hover", null));
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  /**
   * @param {number[]} coordinates Interleaved x and y.
   * @param {boolean} hasSamePoints Whether these are the displayed points, which are then animated to `coordinates`.
   */
  setCoordinates(coordinates, hasSamePoints) {
    const normalized = Float32Array.from(coordinates);
    for (const axis of [0, 1]) {
      let [low, high] = [Infinity, -Infinity];
      for (let index = axis; index < normalized.length; index += 2)
        [low, high] = [Math.min(low, normalized[index]), Math.max(high, normalized[index])];
      for (let index = axis; index < normalized.length; index += 2)
        normalized[index] = (2 * normalized[index] - low - high) / Math.max(high - low, 1);
    }
    const isAnimated = hasSamePoints && !matchMedia("(prefers-reduced-motion)").matches;
    [this.#previousCoordinates, this.#coordinates, this.#transitionStartMs] = [
      isAnimated ? this.#coordinates : normalized,
      normalized,
      isAnimated ? performance.now() : -TRANSITION_MS,
    ];
    if (!hasSamePoints) this.screenPositions = new Float32Array(normalized.length);
    if (!hasSamePoints) this.resetView();
    this.#repaint();
  }

  /** @param {PointStyle} style */
  setStyle(style) {
    this.#style = style;
    this.#repaint();
  }

  /** @param {number[]} indices The points to circle, such as the hovered one. */
  highlightPoints(indices) {
    this.#highlightedIndices = indices;
    this.#schedulePaint();
  }

  resetView() {
    this.#setView({ zoom: 1, x: 0, y: 0 });
  }

  /** @param {{ zoom: number, x: number, y: number }} view */
  #setView(view) {
    this.#view = view;
    this.emit("zoom", view.zoom !== 1 || view.x !== 0 || view.y !== 0);
    this.#repaint();
  }

  /** @param {WheelEvent} event */
  #handleWheel(event) {
    const previousView = this.#view;
    const steps = (-event.deltaY * (event.deltaMode ? 32 : 1)) / (event.ctrlKey ? 100 : 300);
    const zoom = Math.min(MAX_ZOOM, Math.max(1, previousView.zoom * 2 ** steps));
    // At the minimum zoom, the wheel scrolls the page.
    if (zoom === 1 && previousView.zoom === 1) return;
    event.preventDefault();
    const point = getPointerPosition(this.#canvas, event);
    const [x, y] = [point.x - this.#canvas.clientWidth / 2, point.y - this.#canvas.clientHeight / 2];
    const factor = zoom / previousView.zoom;
    if (zoom === 1) this.resetView();
    else this.#setView({ zoom, x: x + (previousView.x - x) * factor, y: y + (previousView.y - y) * factor });
  }

  /** @param {PointerEvent} event */
  #handlePointerDown(event) {
    event.preventDefault();
    if (event.button !== 0) {
      const panView = (/** @type {Point} */ to, /** @type {Point} */ from) =>
        this.#setView({ ...this.#view, x: this.#view.x + to.x - from.x, y: this.#view.y + to.y - from.y });
      return trackDrag(this.#canvas, event, { move: panView });
    }
    const start = getPointerPosition(this.#canvas, event);
    const setLasso = (/** @type {Point[]} */ points) => {
      this.#lasso = points;
      this.#schedulePaint();
    };
    trackDrag(this.#canvas, event, {
      move: (point) => setLasso([...(this.#lasso.length ? this.#lasso : [start]), point]),
      cancel: () => setLasso([]),
      drop: () => {
        this.emit("lasso", { indices: this.#findPointsInLasso(), event });
        setLasso([]);
      },
      click: () => {
        const index = this.#findNearestPoint(start);
        if (index >= 0) this.emit("pick", index);
        else this.emit("lasso", { indices: [], event });
      },
    });
  }

  /** @param {Point} point */
  #findNearestPoint({ x, y }) {
    let [nearestIndex, minSquaredDistance] = [-1, HIT_RADIUS_PX ** 2];
    for (let index = 0; index < this.screenPositions.length / 2; index++) {
      const squaredDistance =
        (this.screenPositions[2 * index] - x) ** 2 + (this.screenPositions[2 * index + 1] - y) ** 2;
      if (squaredDistance < minSquaredDistance) [nearestIndex, minSquaredDistance] = [index, squaredDistance];
    }
    return nearestIndex;
  }

  /** Rasterize the lasso once, so that the test for each point is a pixel lookup. */
  #findPointsInLasso() {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
      new OffscreenCanvas(width, height).getContext("2d")
    );
    context.fill(this.#createLassoPath());
    const { data } = context.getImageData(0, 0, width, height);
    const indices = [];
    for (let index = 0; index < this.screenPositions.length / 2; index++) {
      const [x, y] = [Math.floor(this.screenPositions[2 * index]), Math.floor(this.screenPositions[2 * index + 1])];
      if (x >= 0 && x < width && data[4 * (y * width + x) + 3] > 127) indices.push(index);
    }
    return indices;
  }

  #createLassoPath() {
    const path = new Path2D();
    for (const { x, y } of this.#lasso) path.lineTo(x, y);
    path.closePath();
    return path;
  }

  #repaint() {
    this.#isImageStale = true;
    this.#schedulePaint();
  }

  #schedulePaint = throttleToFrame(() => {
    const canvas = this.#canvas;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (!width || !height) return;
    if (this.#image.width !== width || this.#image.height !== height) {
      Object.assign(canvas, { width, height });
      [this.#image, this.#isImageStale] = [new ImageData(width, height), true];
    }
    if (this.#isImageStale) this.#paintPoints();
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.putImageData(this.#image, 0, 0);
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    Object.assign(context, { strokeStyle: "#fff", fillStyle: "#ffffff1f", lineWidth: 1.5 });
    context.fill(this.#createLassoPath());
    context.stroke(this.#createLassoPath());
    for (const index of this.#highlightedIndices) {
      context.beginPath();
      context.arc(this.screenPositions[2 * index], this.screenPositions[2 * index + 1], 7, 0, 2 * Math.PI);
      context.stroke();
    }
  });

  #paintPoints() {
    const { clientWidth, clientHeight } = this.#canvas;
    const [{ zoom, x, y }, { colours, order, selected }, screenPositions] = [
      this.#view,
      this.#style,
      this.screenPositions,
    ];
    const progress = Math.min(1, (performance.now() - this.#transitionStartMs) / TRANSITION_MS);
    const [previous, coordinates] = [this.#previousCoordinates, this.#coordinates];
    for (const [axis, centre, scale] of [
      [0, clientWidth / 2 + x, zoom * (clientWidth / 2 - MARGIN_PX)],
      [1, clientHeight / 2 + y, -zoom * (clientHeight / 2 - MARGIN_PX)],
    ]) {
      for (let index = axis; index < screenPositions.length; index += 2) {
        screenPositions[index] = centre + scale * (previous[index] + (coordinates[index] - previous[index]) * progress);
      }
    }
    new Uint32Array(this.#image.data.buffer).fill(0);
    const density = order.length / zoom;
    const radius = Math.min(3.2, Math.max(0.9, 22 / density ** 0.28));
    const alphaMask = selected.size ? 0x70ffffff : WHITE;
    rasterizePoints(this.#image, screenPositions, order, radius, (index) => colours[index] & alphaMask);
    if (selected.size < 5000) rasterizePoints(this.#image, screenPositions, selected, radius + 1.3, () => WHITE);
    rasterizePoints(this.#image, screenPositions, selected, radius, (index) =>
      selected.size < 5000 ? colours[index] : WHITE,
    );
    this.#isImageStale = progress < 1;
    if (this.#isImageStale) this.#schedulePaint();
  }
}
