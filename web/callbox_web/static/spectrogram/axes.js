/** @import { Viewport } from "./viewport.js" */
import { resetCanvas } from "./canvas.js";
import { formatTime } from "./format.js";
import { clamp } from "./viewport.js";

const CLOCK_STEPS_S = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const TICK_LENGTH_PX = 4;
const LOG_TICKS_HZ = [0, 1, 2, 3, 4, 5].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));
// The minimum distance from the 0 Hz tick, where a log scale's ticks converge.
const MIN_TICK_GAP_PX = 20;

/**
 * Return the smallest step of 1, 2 or 5 times a power of ten that is at least `minStep`.
 * @param {number} minStep
 */
function roundUpStep(minStep) {
  const power = 10 ** Math.floor(Math.log10(minStep));
  return ([1, 2, 5].find((digit) => digit * power >= minStep) ?? 10) * power;
}

/** @type {(from: number, to: number, step: number) => number[]} */
function listMultiples(from, to, step) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.max(0, Math.floor(to / step) - first + 1) }, (_, index) => (first + index) * step);
}

/** @param {HTMLCanvasElement} canvas */
function prepareAxisContext(canvas) {
  const context = resetCanvas(canvas, { width: canvas.clientWidth, height: canvas.clientHeight });
  const { color, fontFamily } = getComputedStyle(canvas);
  return Object.assign(context, { fillStyle: color, font: `11px ${fontFamily}` });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Viewport} viewport
 */
export function paintTimeAxis(canvas, viewport) {
  const context = prepareAxisContext(canvas);
  const minStep = (viewport.span_s * 80) / viewport.width;
  const step = (minStep > 10 && CLOCK_STEPS_S.find((step) => step >= minStep)) || roundUpStep(minStep);
  const decimals = Math.max(0, -Math.floor(Math.log10(step)));
  context.textBaseline = "top";
  for (const time_s of listMultiples(viewport.view.start_s, viewport.view.end_s, step)) {
    const [x, text] = [viewport.x(time_s), formatTime(time_s, decimals)];
    const { width } = context.measureText(text);
    context.fillRect(Math.min(Math.round(x), viewport.width - 1), 0, 1, TICK_LENGTH_PX);
    context.fillText(text, clamp(x - width / 2, 0, viewport.width - width), TICK_LENGTH_PX + 3);
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Viewport} viewport
 */
export function paintFrequencyAxis(canvas, viewport) {
  const context = prepareAxisContext(canvas);
  const [low_hz, high_hz, right] = [viewport.view.low_hz, viewport.view.high_hz, canvas.clientWidth];
  const ticks =
    viewport.isLogScale && high_hz / low_hz > 5
      ? [0, ...LOG_TICKS_HZ.filter((hz) => viewport.y(0) - viewport.y(hz) >= MIN_TICK_GAP_PX)]
      : listMultiples(low_hz, high_hz, roundUpStep(((high_hz - low_hz) * 36) / viewport.height));
  const [unit_hz, unitName] = high_hz > 2000 ? [1000, "kHz"] : [1, "Hz"];
  Object.assign(context, { textAlign: "right", textBaseline: "middle" });
  context.fillText(unitName, right - TICK_LENGTH_PX - 3, 7);
  for (const hz of ticks.filter((hz) => hz >= low_hz && hz <= high_hz)) {
    const y = viewport.y(hz);
    context.fillRect(right - TICK_LENGTH_PX, Math.min(Math.round(y), viewport.height - 1), TICK_LENGTH_PX, 1);
    const text = String(Number((hz / unit_hz).toPrecision(6)));
    if (y > 20) context.fillText(text, right - TICK_LENGTH_PX - 3, Math.min(y, viewport.height - 5));
  }
}
