/** @import { ColourMode } from "./colours.js" */
/** @import { MapPoints, Segment } from "./points.js" */
/** @import { Job } from "./requests.js" */
import { findElement } from "../shared/dom.js";
import { Emitter } from "../shared/emitter.js";
import { getErrorMessage } from "../shared/text-format.js";
import { formatFrequency, formatTime } from "../spectrogram/format.js";
import { colourPoints } from "./colours.js";
import { findOutliers, getPointKey, getThumbnailUrl, groupIntoSegments } from "./points.js";
import { ScatterPlot } from "./scatter-plot.js";

const THUMBNAIL_DELAY_MS = 60;
const MODELS = /** @type {const} */ (["pretrained", "finetuned"]);

/**
 * @typedef {object} MapSource
 * @property {(granularity: string, onWait: (job: Job) => void) => Promise<MapPoints>} fetchPoints
 * @property {(label: string) => string} getLabelColour
 *
 * @typedef {{ select: Segment[], pick: Segment, load: MapPoints }} MapPairEvents
 */

/**
 * The pretrained and the fine-tuned scatter plot, with a shared selection.
 * @extends {Emitter<MapPairEvents>}
 */
export class MapPair extends Emitter {
  /** @type {MapPoints | null} */
  points = null;
  /** @type {Set<number>} */
  selectedIndices = new Set();
  /** @type {Pick<ReturnType<typeof colourPoints>, "colours" | "order">} */
  #colouring = { colours: new Uint32Array(), order: [] };
  #loadCount = 0;
  #hoveredIndex = -1;
  #root;
  #source;

  /**
   * @param {HTMLElement} root
   * @param {MapSource} source
   */
  constructor(root, source) {
    super();
    this.#root = root;
    this.#source = source;
    this.plots = MODELS.map((model) => this.#createPlot(findElement(root, `[data-model=${model}]`, HTMLElement)));
    for (const [name, onChange] of Object.entries({
      colour: () => this.updateColours(),
      per: () => this.loadPoints(),
    })) {
      const select = this.#findSelect(name);
      select.value = localStorage.getItem(`callbox.map.${name}`) ?? select.value;
      select.onchange = () => {
        localStorage.setItem(`callbox.map.${name}`, select.value);
        // A focused select would consume the page's shortcut keys.
        select.blur();
        onChange();
      };
    }
    findElement(root, "[data-action=outliers]", HTMLElement).onclick = () =>
      this.points && this.select(findOutliers(this.points));
  }

  /** Fetch the points, and preserve the selection. */
  async loadPoints() {
    const loadNumber = ++this.#loadCount;
    const isLatest = () => loadNumber === this.#loadCount;
    try {
      const points = await this.#source.fetchPoints(this.#findSelect("per").value, (job) => {
        if (isLatest())
          this.#showStatus(this.points ? "Updating the map…" : "Learning the map from your recordings…", job.progress);
      });
      if (isLatest()) this.#setPoints(points);
    } catch (error) {
      if (isLatest()) this.#showStatus(getErrorMessage(error));
    }
  }

  /** @param {Iterable<number>} indices */
  select(indices) {
    const sortedIndices = [...Uint32Array.from(indices).sort()];
    this.selectedIndices = new Set(sortedIndices);
    this.#updatePlotStyles();
    this.emit("select", this.points ? groupIntoSegments(this.points, sortedIndices) : []);
  }

  /** @param {number[]} indices */
  highlightPoints(indices) {
    for (const plot of this.plots) plot.highlightPoints(indices);
  }

  updateColours() {
    if (!this.points) return;
    const mode = /** @type {ColourMode} */ (this.#findSelect("colour").value);
    const { legend, ...colouring } = colourPoints(this.points, mode, {
      ...this.#source,
      select: (indices) => this.select(indices),
    });
    findElement(this.#root, ".map-legend", HTMLElement).replaceChildren(...legend);
    this.#colouring = colouring;
    this.#updatePlotStyles();
  }

  /** @param {MapPoints} points */
  #setPoints(points) {
    const previousPoints = this.points;
    const indices = [...points.start_s.keys()];
    const hasSamePoints =
      previousPoints?.start_s.length === indices.length &&
      indices.every((index) => getPointKey(previousPoints, index) === getPointKey(points, index));
    const selectedKeys = new Set(
      previousPoints ? [...this.selectedIndices].map((index) => getPointKey(previousPoints, index)) : [],
    );
    this.points = points;
    for (const [index, model] of MODELS.entries()) this.plots[index].setCoordinates(points[model], hasSamePoints);
    this.#showStatus(indices.length ? "" : "There is nothing here that you may hear.");
    this.updateColours();
    if (!hasSamePoints) this.select(indices.filter((index) => selectedKeys.has(getPointKey(points, index))));
    this.emit("load", points);
  }

  #updatePlotStyles() {
    for (const plot of this.plots) plot.setStyle({ ...this.#colouring, selected: this.selectedIndices });
  }

  /** @param {HTMLElement} figure */
  #createPlot(figure) {
    const plot = new ScatterPlot(findElement(figure, "canvas", HTMLCanvasElement));
    const fitButton = findElement(figure, "[data-action=fit]", HTMLElement);
    fitButton.onclick = () => plot.resetView();
    plot.on("zoom", (isZoomed) => (fitButton.hidden = !isZoomed));
    plot.on("hover", (hover) => this.#showPreview(hover));
    plot.on("pick", (index) => this.points && this.emit("pick", groupIntoSegments(this.points, [index])[0]));
    plot.on("lasso", ({ indices, event }) => {
      const lassoedIndices = new Set(indices);
      if (event.altKey) this.select([...this.selectedIndices].filter((index) => !lassoedIndices.has(index)));
      else this.select(event.shiftKey ? new Set([...this.selectedIndices, ...indices]) : indices);
    });
    return plot;
  }

  /** @param {{ index: number, event: PointerEvent } | null} hover */
  #showPreview(hover) {
    const [figure, { points }] = [findElement(this.#root, ".map-preview", HTMLElement), this];
    const index = hover?.index ?? -1;
    figure.hidden = !hover;
    if (hover) {
      const { clientX: x, clientY: y } = hover.event;
      const [width, height] = [figure.offsetWidth + 14, figure.offsetHeight + 14];
      figure.style.translate = `${x + width > innerWidth ? x - width : x + 14}px ${y > height ? y - height : y + 14}px`;
    }
    if (index === this.#hoveredIndex) return;
    this.#hoveredIndex = index;
    this.highlightPoints(hover ? [index] : []);
    if (!hover || !points) return;
    const [segment] = groupIntoSegments(points, [index]);
    const [label, prediction] = [points.labels[points.label[index]], points.labels[points.prediction[index]]];
    const name = points.recordings.length > 1 && segment.recording.name;
    const lines = [name, formatSegment(segment), label, prediction && `Predicted: ${prediction}`];
    findElement(figure, "figcaption", HTMLElement).textContent = lines.filter(Boolean).join("\n");
    const image = findElement(figure, "img", HTMLImageElement);
    image.removeAttribute("src");
    // Debounced, so that no thumbnail is fetched for a point that the pointer only crosses.
    setTimeout(() => {
      if (index === this.#hoveredIndex) image.src = getThumbnailUrl(points, segment);
    }, THUMBNAIL_DELAY_MS);
  }

  /**
   * @param {string} message
   * @param {number} [progress]
   */
  #showStatus(message, progress) {
    const banner = findElement(this.#root, ".map-message", HTMLElement);
    banner.hidden = !message;
    findElement(banner, "span", HTMLElement).textContent = message;
    Object.assign(findElement(banner, "progress", HTMLProgressElement), {
      hidden: progress === undefined,
      value: progress ?? 0,
    });
  }

  /** @param {string} name */
  #findSelect(name) {
    return findElement(this.#root, `select[name=${name}]`, HTMLSelectElement);
  }
}

/** @param {Segment} segment */
export function formatSegment({ start_s, end_s, low_hz, high_hz }) {
  const band = low_hz === null || high_hz === null ? "" : ` · ${formatFrequency(low_hz)}–${formatFrequency(high_hz)}`;
  return `${formatTime(start_s, 0)}–${formatTime(Math.ceil(end_s), 0)}${band}`;
}
