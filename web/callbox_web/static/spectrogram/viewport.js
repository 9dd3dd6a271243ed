/** @import { Point, Recording, Rect, Region, View } from "./types.js" */

const MIN_VISIBLE_FRAMES = 256;
const MIN_BAND_FRACTION = 1 / 2048;

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * Return the interval `from`–`to`, at least `minLength` long, shifted and shrunk to lie within `low`–`high`.
 * @type {(from: number, to: number, low: number, high: number, minLength: number) => [number, number]}
 */
function fitInterval(from, to, low, high, minLength) {
  const length = Math.min(Math.max(to - from, minLength), high - low);
  const start = (from + to - length) / 2;
  if (start <= low) return [low, Math.min(low + length, high)];
  if (start + length >= high) return [high - length, high];
  return length === to - from ? [from, to] : [start, start + length];
}

/** The visible region of a recording, and the conversions between seconds, Hz and pixels. */
export class Viewport {
  width = 1;
  height = 1;
  isLogScale = false;

  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    this.nyquist_hz = recording.sample_rate / 2;
    /** @type {View} */
    this.view = { start_s: 0, end_s: recording.duration_s, low_hz: 0, high_hz: this.nyquist_hz };
  }

  get span_s() {
    return this.view.end_s - this.view.start_s;
  }

  /** The log scale is log(hz + knee_hz): linear below the knee, eight octaves under `high_hz`, so it reaches 0 Hz. */
  get #knee_hz() {
    return this.view.high_hz / 256;
  }

  /** @param {Partial<View>} change */
  set(change) {
    const { start_s, end_s, low_hz, high_hz } = { ...this.view, ...change };
    if (![start_s, end_s, low_hz, high_hz].every(Number.isFinite)) return;
    const time = fitInterval(
      start_s,
      end_s,
      0,
      this.recording.duration_s,
      MIN_VISIBLE_FRAMES / this.recording.sample_rate,
    );
    const band = fitInterval(low_hz, high_hz, 0, this.nyquist_hz, this.nyquist_hz * MIN_BAND_FRACTION);
    this.view = { start_s: time[0], end_s: time[1], low_hz: band[0], high_hz: band[1] };
  }

  /** @param {number} time_s */
  x(time_s) {
    return ((time_s - this.view.start_s) / this.span_s) * this.width;
  }

  /** @param {number} x */
  time(x) {
    return this.view.start_s + (x / this.width) * this.span_s;
  }

  /** @param {number} hz */
  y(hz) {
    const { low_hz, high_hz } = this.view;
    const knee_hz = this.#knee_hz;
    const fraction = this.isLogScale
      ? Math.log((hz + knee_hz) / (low_hz + knee_hz)) / Math.log((high_hz + knee_hz) / (low_hz + knee_hz))
      : (hz - low_hz) / (high_hz - low_hz);
    return (1 - fraction) * this.height;
  }

  /** @param {number} y */
  hz(y) {
    const { low_hz, high_hz } = this.view;
    const fraction = 1 - y / this.height;
    if (!this.isLogScale) return low_hz + fraction * (high_hz - low_hz);
    const knee_hz = this.#knee_hz;
    return (low_hz + knee_hz) * ((high_hz + knee_hz) / (low_hz + knee_hz)) ** fraction - knee_hz;
  }

  /**
   * Return the frequency `dy` pixels below `hz`.
   * @param {number} hz
   * @param {number} dy
   */
  shiftFrequency(hz, dy) {
    return dy ? this.hz(this.y(hz) + dy) : hz;
  }

  /**
   * @param {Region} region
   * @returns {Rect}
   */
  getRect({ start_s, end_s, low_hz, high_hz }) {
    return {
      left: this.x(start_s),
      right: this.x(end_s),
      top: this.y(high_hz ?? this.nyquist_hz),
      bottom: this.y(low_hz ?? 0),
    };
  }

  /**
   * @param {Point} point
   * @returns {Point}
   */
  clampPoint({ x, y }) {
    return { x: clamp(x, 0, this.width), y: clamp(y, 0, this.height) };
  }

  /**
   * Return the time range after zooming by `factor` around `x` and then panning by `shift` pixels.
   * @param {{ x?: number, factor?: number, shift?: number }} move
   */
  movedInTime({ x = this.width / 2, factor = 1, shift = 0 }) {
    const clampedFactor = Math.min(factor, (this.span_s * this.recording.sample_rate) / MIN_VISIBLE_FRAMES);
    const start_s = this.time(x - (x + shift) / clampedFactor);
    return { start_s, end_s: start_s + this.span_s / clampedFactor };
  }

  /**
   * Return the frequency range after zooming by `factor` around `y` and then panning by `shift` pixels.
   * @param {{ y?: number, factor?: number, shift?: number }} move
   */
  movedInFrequency({ y = this.height / 2, factor = 1, shift = 0 }) {
    const band_hz = this.view.high_hz - this.view.low_hz;
    const clampedFactor = Math.min(factor, band_hz / (this.nyquist_hz * MIN_BAND_FRACTION));
    const top = Math.max(y - (y + shift) / clampedFactor, this.y(this.nyquist_hz));
    const [low_hz, high_hz] = [this.hz(top + this.height / clampedFactor), this.hz(top)];
    // The knee moves with the view, so a log scale that is zoomed back out may stop just short of 0 Hz.
    return { low_hz: this.isLogScale && low_hz < this.#knee_hz / 16 ? 0 : low_hz, high_hz };
  }
}
