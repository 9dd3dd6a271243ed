/** @import { Recording } from "./types.js" */

/**
 * Format `time_s` as 0:04.25, 1:04.25 or 2:01:04.25.
 * @param {number} time_s
 * @param {number} decimals
 */
export function formatTime(time_s, decimals = 2) {
  const [seconds, fraction] = time_s.toFixed(decimals).split(".");
  const clock = new Date((Number(seconds) % 3600) * 1000).toISOString().slice(14, 19);
  const hours = Math.floor(Number(seconds) / 3600);
  return (hours ? `${hours}:${clock}` : clock.replace(/^0/, "")) + (fraction ? `.${fraction}` : "");
}

/** @param {number} duration_s */
export function formatDuration(duration_s) {
  if (duration_s >= 60) return formatTime(duration_s, 0);
  return duration_s < 1 ? `${Number((duration_s * 1000).toPrecision(3))} ms` : `${duration_s.toFixed(2)} s`;
}

/** @param {number} hz */
export function formatFrequency(hz) {
  return hz < 1000 ? `${Math.round(hz)} Hz` : `${(hz / 1000).toFixed(2)} kHz`;
}

/**
 * Return the recorder's local date and time at offset `time_s`, or "" if `recording.clock` is null.
 * @param {Recording} recording
 * @param {number} time_s
 */
export function formatClock({ clock }, time_s) {
  if (!clock) return "";
  return new Date(Date.parse(`${clock}Z`) + time_s * 1000).toISOString().slice(0, 19).replace("T", " ");
}
