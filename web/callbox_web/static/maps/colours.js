// Computes the colour of each map point, and the legend.
/** @import { MapPoints } from "./points.js" */

import { createElement } from "../shared/dom.js";
import { formatCount } from "../shared/text-format.js";
import { formatTime } from "../spectrogram/format.js";

/** @typedef {"time" | "label" | "prediction"} ColourMode */

const GREY = "#6f7d85";
// Viridis without its darkest part, which has no contrast on the dark background.
const GRADIENT_COLOURS = ["#5b63b7", "#3a86b4", "#22a49c", "#4cc26c", "#a5db36", "#fde725"];
const GRADIENT_STEPS = 64;
const MAX_LEGEND_ENTRIES = 12;

/**
 * Return `colours` as packed ImageData pixels or, with `stepCount`, that many samples of a gradient through them.
 * @param {string[]} colours
 */
function packColours(colours, stepCount = 0) {
  const width = stepCount || colours.length;
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(width, 1).getContext("2d"));
  const gradient = context.createLinearGradient(0, 0, width, 0);
  for (const [index, colour] of colours.entries()) {
    gradient.addColorStop(index / Math.max(1, colours.length - 1), colour);
    context.fillStyle = stepCount ? gradient : colour;
    context.fillRect(stepCount ? 0 : index, 0, width, 1);
  }
  return new Uint32Array(context.getImageData(0, 0, width, 1).data.buffer);
}

/**
 * @param {MapPoints} points
 * @param {ColourMode} mode
 * @param {{ getLabelColour: (label: string) => string, select: (indices: number[]) => void }} page
 * @returns {{ colours: Uint32Array, order: number[], legend: HTMLElement[] }} `order` has grey points first.
 */
export function colourPoints(points, mode, { getLabelColour, select }) {
  const order = [...points.start_s.keys()];
  if (mode === "time") {
    const { fractions, first, last } = computeTimeScale(points);
    const palette = packColours(GRADIENT_COLOURS, GRADIENT_STEPS);
    const gradientBar = createElement("span", { className: "map-ramp" });
    gradientBar.style.background = `linear-gradient(to right, ${GRADIENT_COLOURS})`;
    const colours = Uint32Array.from(
      fractions,
      (fraction) => palette[Math.min(GRADIENT_STEPS - 1, Math.floor(fraction * GRADIENT_STEPS))],
    );
    return { colours, order, legend: [createElement("span", {}, first, gradientBar, last)] };
  }
  const column = points[mode];
  const palette = packColours([GREY, ...points.labels.map(getLabelColour)]);
  /** @type {number[][]} */
  const indicesByLabel = points.labels.map(() => []);
  for (const index of order) indicesByLabel[column[index]]?.push(index);
  const nonEmptyGroups = [...indicesByLabel.entries()]
    .filter(([, indices]) => indices.length)
    .sort(([, a], [, b]) => b.length - a.length);
  const legend = nonEmptyGroups.slice(0, MAX_LEGEND_ENTRIES).map(([label, indices]) => {
    const swatch = createElement("span", { className: "swatch" });
    swatch.style.background = getLabelColour(points.labels[label]);
    const title = `Select ${formatCount(indices.length, "dot")}`;
    return createElement(
      "button",
      { type: "button", className: "quiet", title, onclick: () => select(indices) },
      swatch,
      points.labels[label],
    );
  });
  const emptyMessage = mode === "label" ? "Nothing here has a label yet." : "The model predicts no label here yet.";
  return {
    colours: Uint32Array.from(column, (label) => palette[label + 1]),
    order: [...order.filter((index) => column[index] < 0), ...nonEmptyGroups.flatMap(([, indices]) => indices)],
    legend: nonEmptyGroups.length ? legend : [createElement("span", {}, emptyMessage)],
  };
}

/**
 * Scale each point to 0–1: by offset in a single recording, else by time of day if that is known, else by index.
 * @param {MapPoints} points
 */
function computeTimeScale({ recordings, recording_id, start_s }) {
  if (recordings.length === 1) {
    const [first, last] = [start_s[0], start_s.at(-1) ?? 0];
    const fractions = start_s.map((offset_s) => (offset_s - first) / (last - first || 1));
    return { fractions, first: formatTime(first, 0), last: formatTime(last + 1, 0) };
  }
  if (recordings.every(({ local_start }) => local_start)) {
    const startTimes = new Map(recordings.map(({ id, local_start }) => [id, Date.parse(`${local_start}Z`) / 1000]));
    const fractions = start_s.map(
      (offset_s, index) => (((startTimes.get(recording_id[index]) ?? 0) + offset_s) / 86_400) % 1,
    );
    return { fractions, first: "00:00", last: "24:00" };
  }
  return { fractions: start_s.map((_, index) => index / start_s.length), first: "first recording", last: "last" };
}
