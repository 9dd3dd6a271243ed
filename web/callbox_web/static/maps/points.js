// The points of a map as column arrays, and the audio segments that they represent.
/** @import { Region } from "../spectrogram/types.js" */

/**
 * @typedef {object} MapPoints Sorted by recording, `start_s` and band.
 * @property {number[]} recording_id
 * @property {number[]} start_s
 * @property {number[] | null} band
 * @property {number[]} pretrained Interleaved x and y coordinates.
 * @property {number[]} finetuned
 * @property {number[]} label An index into `labels`, or -1.
 * @property {number[]} prediction
 * @property {string[]} labels
 * @property {number[]} band_edges_hz
 * @property {MapRecording[]} recordings
 *
 * @typedef {{ id: number, name: string, duration_s: number, sample_rate: number, local_start: string | null }} MapRecording
 * @typedef {Region & { recording: MapRecording, indices: number[] }} Segment A group of adjacent points.
 */

/**
 * Group the points that are adjacent in time or band, as the server does when it creates boxes.
 * @param {MapPoints} points
 * @param {number[]} indices In ascending order.
 * @returns {Segment[]}
 */
export function groupIntoSegments(points, indices) {
  const recordings = new Map(points.recordings.map((recording) => [recording.id, recording]));
  const getBand = (/** @type {number} */ index) => points.band?.[index] ?? 0;
  const unvisited = new Map(indices.map((index) => [getPointKey(points, index), index]));
  const segments = [];
  for (const [key, firstIndex] of unvisited) {
    unvisited.delete(key);
    const group = [firstIndex];
    for (const index of group) {
      for (const neighbourKey of [
        getPointKey(points, index, 1),
        getPointKey(points, index, -1),
        getPointKey(points, index, 0, 1),
        getPointKey(points, index, 0, -1),
      ]) {
        const neighbour = unvisited.get(neighbourKey);
        if (neighbour !== undefined && unvisited.delete(neighbourKey)) group.push(neighbour);
      }
    }
    const recording = /** @type {MapRecording} */ (recordings.get(points.recording_id[firstIndex]));
    const last_s = group.reduce((max_s, index) => Math.max(max_s, points.start_s[index]), 0);
    const bands = [...new Set(group.map(getBand))];
    const getEdgeFrequency = (/** @type {number} */ edgeIndex) =>
      points.band && Math.min(points.band_edges_hz[edgeIndex], recording.sample_rate / 2);
    segments.push({
      recording,
      indices: group,
      start_s: points.start_s[firstIndex],
      end_s: Math.min(last_s + 1, recording.duration_s),
      low_hz: getEdgeFrequency(Math.min(...bands)),
      high_hz: getEdgeFrequency(Math.max(...bands) + 1),
    });
  }
  return segments;
}

/**
 * Return a key that identifies a point across map versions. The offsets give the key of a neighbour.
 * @param {MapPoints} points
 * @param {number} index
 */
export function getPointKey(points, index, timeOffset_s = 0, bandOffset = 0) {
  return (
    (points.recording_id[index] * 2 ** 23 + points.start_s[index] + timeOffset_s) * 16 +
    (points.band?.[index] ?? 12) +
    bandOffset
  );
}

/**
 * Return the points with a prediction or else those far from the fine-tuned map's centre, where background clusters.
 * @param {MapPoints} points
 */
export function findOutliers({ finetuned, start_s, prediction }) {
  const predicted = [...start_s.keys()].filter((index) => prediction[index] >= 0);
  if (predicted.length) return predicted;
  const computeMedian = (/** @type {number[]} */ values) => Float32Array.from(values).sort()[values.length >> 1];
  const [x, y] = [0, 1].map((axis) => computeMedian(start_s.map((_, index) => finetuned[2 * index + axis])));
  const distances = start_s.map((_, index) => Math.hypot(finetuned[2 * index] - x, finetuned[2 * index + 1] - y));
  const minDistance = Math.max(2.5 * computeMedian(distances), 0.5);
  return [...distances.keys()].filter((index) => distances[index] > minDistance);
}

/**
 * Return the URL of a small spectrogram of `segment`, padded by 0.5 s on both sides.
 * @param {MapPoints} points
 * @param {Segment} segment
 */
export function getThumbnailUrl({ band_edges_hz }, { recording, start_s, end_s, low_hz, high_hz }) {
  const margin_hz = low_hz === null || high_hz === null ? Infinity : high_hz - low_hz;
  const top_hz = Math.min((high_hz ?? 0) + margin_hz, band_edges_hz.at(-1) ?? 0, recording.sample_rate / 2);
  const query = {
    start_s: Math.max(0, start_s - 0.5),
    end_s: Math.min(end_s + 0.5, start_s + 30, recording.duration_s),
    low_hz: Math.min(Math.max(band_edges_hz[0], (low_hz ?? 0) - margin_hz), top_hz / 2),
    high_hz: top_hz,
    width: 200,
    height: 120,
  };
  return `/api/v1/recordings/${recording.id}/spectrogram?${new URLSearchParams(/** @type {any} */ (query))}`;
}
