/** @import { Tile } from "./tiles.js" */
/** @import { Viewport } from "./viewport.js" */
import { api } from "../shared/api.js";
import { BLACK_LEVEL, WHITE_LEVEL } from "./tiles.js";
import { clamp } from "./viewport.js";

/** @typedef {{ colour_map: string, brightness: number, contrast: number }} ColourSettings */

/** @type {Map<string, Promise<number[]>>} */
const colourMapCache = new Map();

/**
 * Return the packed RGBA pixel for each of a tile's 256 grey levels.
 * @param {ColourSettings} settings
 */
export async function loadPalette({ colour_map, brightness, contrast }) {
  const request = colourMapCache.get(colour_map) ?? api("GET", `/colour-maps/${colour_map}`);
  colourMapCache.set(colour_map, request);
  request.catch(() => colourMapCache.delete(colour_map));
  const colours = await request;
  const bytes = new Uint8Array(256 * 4).fill(255);
  for (let grey = 0; grey < 256; grey++) {
    const intensity = 0.5 + 4 ** contrast * ((grey - BLACK_LEVEL) / (WHITE_LEVEL - BLACK_LEVEL) - 0.5 + brightness / 2);
    const offset = 3 * Math.round(255 * clamp(intensity, 0, 1));
    bytes.set(colours.slice(offset, offset + 3), grey * 4);
  }
  return new Uint32Array(bytes.buffer);
}

/**
 * Colour `tile` and resample it to the frequency axis of `viewport`, so that panning in time only has to copy it.
 * A row between two bins interpolates them. A row over several takes their maximum, which preserves narrowband calls.
 * @param {Tile} tile
 * @param {Viewport} viewport
 * @param {Uint32Array} palette
 */
export function colourTile({ columns, bins, grey }, viewport, palette) {
  const lastRow = bins - 1;
  const getRowAt = (/** @type {number} */ y) => clamp(lastRow * (1 - viewport.hz(y) / viewport.nyquist_hz), 0, lastRow);
  const isDownsampled = getRowAt(viewport.height) - getRowAt(0) > viewport.height;
  const rows = Math.ceil(viewport.height * (isDownsampled ? devicePixelRatio : 1));
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  const maxima = new Uint8Array(columns);

  for (let row = 0; row < rows; row++) {
    const [from, to] = [getRowAt((row * viewport.height) / rows), getRowAt(((row + 1) * viewport.height) / rows)];
    const outputOffset = row * columns;
    if (to - from > 1) {
      maxima.fill(0);
      for (let sourceOffset = Math.ceil(from) * columns; sourceOffset <= to * columns; sourceOffset += columns) {
        for (let x = 0; x < columns; x++) maxima[x] = Math.max(maxima[x], grey[sourceOffset + x]);
      }
      for (let x = 0; x < columns; x++) pixels[outputOffset + x] = palette[maxima[x]];
    } else {
      const upperRow = Math.min(Math.floor((from + to) / 2), lastRow - 1);
      const weight = Math.round(((from + to) / 2 - upperRow) * 256);
      const upperOffset = upperRow * columns;
      const lowerOffset = upperOffset + columns;
      for (let x = 0; x < columns; x++) {
        pixels[outputOffset + x] =
          palette[(grey[upperOffset + x] * (256 - weight) + grey[lowerOffset + x] * weight) >> 8];
      }
    }
  }
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
