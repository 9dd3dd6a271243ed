/** @import { Settings } from "./settings.js" */
/** @import { Layer, Recording, Region, Selection, Shape, SpectrogramEvents, View } from "./types.js" */

import { findElement } from "../shared/dom.js";
import { Emitter } from "../shared/emitter.js";
import { paintFrequencyAxis, paintTimeAxis } from "./axes.js";
import { resetCanvas, throttleToFrame } from "./canvas.js";
import { loadPalette } from "./colouring.js";
import { enableEditing } from "./editing.js";
import { enableMarkers } from "./markers.js";
import { enableNavigation } from "./navigation.js";
import { Overview } from "./overview.js";
import { Player } from "./player.js";
import { paintShapes, projectShapes } from "./shapes.js";
import { listTileAddresses, TileRenderer } from "./tile-renderer.js";
import { TileSource } from "./tiles.js";
import { Viewport } from "./viewport.js";

const DARK_MODE_QUERY = matchMedia("(prefers-color-scheme: dark)");

/**
 * The interactive spectrogram of a recording. It paints layers of shapes and emits gesture events; it saves nothing.
 * Its markup is the `spectrogram` macro in templates/annotations/spectrogram.html.
 * @extends {Emitter<SpectrogramEvents>}
 */
export class Spectrogram extends Emitter {
  /** @type {Map<string, Layer>} Painted in the order in which they were first set. */
  layers = new Map();
  /** @type {Selection} */
  selection = { layer: "", ids: [] };
  /** @type {Pick<Shape, "colour" | "text"> | null} The style of a box being drawn. Null disables drawing. */
  drawingStyle = null;
  /** @type {number | null} */
  cursor_s = null;
  /** Whether every tile of the view has been painted at full resolution. */
  isFullyPainted = false;
  /** @type {Shape[]} */
  #draggedShapes = [];
  #isImageStale = false;
  #paintedAxisKey = "";
  #renderer;
  #overview;

  /**
   * @param {HTMLElement} element
   * @param {{ recording: Recording, settings: Settings, view: Partial<View> }} options
   */
  constructor(element, { recording, settings, view }) {
    super();
    this.element = element;
    this.recording = recording;
    this.settings = settings;
    const findCanvas = (/** @type {string} */ name) => findElement(element, `.spectrogram-${name}`, HTMLCanvasElement);
    this.elements = {
      plot: findElement(element, ".spectrogram-plot", HTMLElement),
      picture: findCanvas("picture"),
      shapes: findCanvas("shapes"),
      timeAxis: findCanvas("time"),
      frequencyAxis: findCanvas("frequency"),
    };
    this.viewport = new Viewport(recording);
    this.tiles = new TileSource(recording);
    this.player = new Player(this);
    this.#renderer = new TileRenderer(this.tiles, this.viewport);
    const overviewElement = element.querySelector(".spectrogram-overview");
    this.#overview = overviewElement instanceof HTMLElement ? new Overview(overviewElement, this) : null;

    enableNavigation(this);
    enableEditing(this);
    enableMarkers(this);
    this.tiles.on("tile", () => this.#repaintAll());
    this.tiles.on("problem", (message) => this.emit("problem", message));
    const unsubscribe = settings.on("change", (change) => this.#applySettings(change));
    const resizeObserver = new ResizeObserver(() => this.#updateSize());
    resizeObserver.observe(this.elements.plot);
    DARK_MODE_QUERY.addEventListener("change", this.#repaint, { signal: this.signal });
    this.signal.addEventListener("abort", () => {
      unsubscribe();
      resizeObserver.disconnect();
      this.tiles.destroy();
    });
    this.#applySettings(settings.values);
    this.viewport.set(view);
    this.#updateSize();
  }

  get view() {
    return this.viewport.view;
  }

  get channel() {
    const { channel } = this.settings.values;
    return channel !== null && channel < this.recording.channels ? channel : this.recording.channel;
  }

  /** The frequency range from the settings, clamped to the Nyquist frequency; the full band if that is empty. */
  get defaultBand() {
    const { nyquist_hz } = this.viewport;
    const [low_hz, high_hz] = [
      this.settings.values.low_hz,
      Math.min(this.settings.values.high_hz ?? Infinity, nyquist_hz),
    ];
    return low_hz < high_hz ? { low_hz, high_hz } : { low_hz: 0, high_hz: nyquist_hz };
  }

  get isDragging() {
    return this.#draggedShapes.length > 0;
  }

  get selectedShapes() {
    const ids = new Set(this.selection.ids);
    return ids.size ? (this.layers.get(this.selection.layer)?.shapes.filter(({ id }) => ids.has(id)) ?? []) : [];
  }

  /** The selected shapes that are at least partly on screen. Keys and drags change only these. */
  get selectedShapesInView() {
    return projectShapes(this.selectedShapes, this.viewport).map(({ shape }) => shape);
  }

  /** @param {Partial<View>} view */
  setView(view) {
    this.viewport.set(view);
    this.isFullyPainted = false;
    this.#repaint();
    this.emit("view", this.view);
  }

  /** @param {number} direction 1 for the next page and -1 for the previous one, with 5% overlap. */
  panByPage(direction) {
    this.setView(this.viewport.movedInTime({ shift: -0.95 * this.viewport.width * direction }));
  }

  /**
   * Pan and zoom out by the minimum that makes `region` visible. With `zoom`, fit the view to `region`.
   * @param {Region} region
   * @param {{ zoom?: boolean }} options
   */
  scrollIntoView(region, { zoom = false } = {}) {
    const { view, viewport } = this;
    const duration_s = region.end_s - region.start_s;
    if (zoom || region.start_s < view.start_s || region.end_s > view.end_s) {
      const span_s = zoom ? duration_s * 2 || viewport.span_s / 4 : Math.max(viewport.span_s, duration_s * 1.1);
      const start_s = region.start_s + (duration_s - span_s) / 2;
      this.setView({ start_s, end_s: start_s + span_s });
    }
    if ((region.high_hz ?? Infinity) <= view.low_hz || (region.low_hz ?? 0) >= view.high_hz) {
      this.setView({ low_hz: 0, high_hz: viewport.nyquist_hz });
    }
  }

  /**
   * Replace the layer `name`. Selectable shapes can be clicked and played; editable ones also moved and resized.
   * @param {string} name
   * @param {Shape[]} shapes
   * @param {{ editable?: boolean, selectable?: boolean }} options
   */
  setLayer(name, shapes, { editable = false, selectable = editable } = {}) {
    this.layers.set(name, { shapes, editable, selectable });
    const remainingIds = this.selectedShapes.map(({ id }) => id);
    if (name === this.selection.layer && remainingIds.length < this.selection.ids.length)
      this.select(name, remainingIds);
    this.#repaintShapes();
    this.#overview?.repaint();
  }

  /**
   * @param {string} layer
   * @param {string[]} ids
   */
  select(layer, ids) {
    this.selection = { layer, ids: [...new Set(ids)] };
    this.#repaintShapes();
    this.emit("select", this.selection);
  }

  /** @param {number | null} time_s */
  setCursor(time_s) {
    this.cursor_s = time_s;
    this.emit("cursor", time_s);
  }

  /** @param {Shape[]} shapes Painted in place of the selected shapes during a drag. A new shape has the id "". */
  setDraggedShapes(shapes) {
    this.#draggedShapes = shapes;
    this.#repaintShapes();
  }

  /** @param {Shape[]} shapes The selected shapes with their new regions. The layer's owner applies the edit. */
  emitEdit(shapes) {
    const changes = shapes.map(({ id, start_s, end_s, low_hz, high_hz }) => ({
      id,
      region: { start_s, end_s, low_hz, high_hz },
    }));
    this.emit("edit", { layer: this.selection.layer, changes });
  }

  /** @param {Partial<Settings["values"]>} change */
  #applySettings(change) {
    this.viewport.isLogScale = this.settings.values.scale === "log";
    this.player.applySettings(change);
    this.setView("low_hz" in change || "high_hz" in change ? this.defaultBand : {});
    this.#overview?.repaint();
    this.#updatePalette();
  }

  async #updatePalette() {
    const { values } = this.settings;
    try {
      const palette = await loadPalette(values);
      if (values !== this.settings.values) return;
      for (const renderer of [this.#renderer, this.#overview?.renderer]) renderer?.setPalette(palette);
      this.#repaintAll();
    } catch {
      this.emit("problem", "The server cannot be reached.");
      if (!this.signal.aborted) setTimeout(() => this.#updatePalette(), 3000);
    }
  }

  #updateSize() {
    const { width, height } = this.elements.plot.getBoundingClientRect();
    if (!width || !height) return;
    Object.assign(this.viewport, { width, height });
    this.setView({});
    this.#overview?.repaint();
  }

  #repaintAll() {
    this.#repaint();
    this.#overview?.repaint();
  }

  #repaint = () => {
    this.#isImageStale = true;
    this.#repaintShapes();
  };

  #repaintShapes = throttleToFrame(() => {
    if (this.signal.aborted) return;
    const { viewport, elements, layers, selection } = this;
    if (this.#isImageStale) this.#paintImage();
    paintShapes(resetCanvas(elements.shapes, viewport), viewport, { layers, selection, dragged: this.#draggedShapes });
  });

  #paintImage() {
    const { viewport, elements, tiles } = this;
    this.#isImageStale = false;
    const { fft_size, denoise } = this.settings.values;
    const [visibleTiles, nextTiles, previousTiles] = [0, 1, -1].map((screenOffset) =>
      listTileAddresses(viewport, { channel: this.channel, fft_size, denoise }, screenOffset),
    );
    tiles.requestTiles(0, visibleTiles);
    tiles.requestTiles(1, [...nextTiles, ...previousTiles.slice(-1)]);
    paintTimeAxis(elements.timeAxis, viewport);
    const axisKey = [
      this.view.low_hz,
      this.view.high_hz,
      viewport.isLogScale,
      viewport.height,
      devicePixelRatio,
      DARK_MODE_QUERY.matches,
    ].join();
    if (axisKey !== this.#paintedAxisKey) paintFrequencyAxis(elements.frequencyAxis, viewport);
    this.#paintedAxisKey = axisKey;
    const wasFullyPainted = this.isFullyPainted;
    this.isFullyPainted = this.#renderer.paint(resetCanvas(elements.picture, viewport), visibleTiles);
    if (elements.plot.ariaBusy !== String(!this.isFullyPainted)) elements.plot.ariaBusy = String(!this.isFullyPainted);
    if (this.isFullyPainted && !wasFullyPainted) this.emit("shown", this.view);
  }
}
