/** @import { Analysis, TileAddress, Tile, TileSource } from "./tiles.js" */
/** @import { Viewport } from "./viewport.js" */
import { colourTile } from "./colouring.js";
import { TILE_COLUMNS } from "./tiles.js";
import { clamp } from "./viewport.js";

const MAX_FALLBACK_LEVELS = 8;

/**
 * Return the addresses of the tiles that cover `viewport`, shifted by `screenOffset` times its width.
 * @param {Viewport} viewport
 * @param {Analysis} analysis
 * @param {number} screenOffset
 * @returns {TileAddress[]}
 */
export function listTileAddresses(viewport, analysis, screenOffset = 0) {
  const { sample_rate, duration_s } = viewport.recording;
  const framesPerPixel = (viewport.span_s * sample_rate) / viewport.width / Math.min(devicePixelRatio, 2);
  // A hop below `fft_size` / 64 would only yield near-duplicate columns.
  const level = Math.max(Math.round(Math.log2(framesPerPixel)), Math.log2(analysis.fft_size) - 6);
  const tile_s = (TILE_COLUMNS * 2 ** level) / sample_rate;
  const [from, to] = [screenOffset, screenOffset + 1].map((x) =>
    clamp(viewport.time(x * viewport.width), 0, duration_s),
  );
  const addresses = [];
  for (let index = Math.floor(from / tile_s); index * tile_s < to - 0.5 / sample_rate; index++) {
    addresses.push({ ...analysis, level, index, draft: false });
  }
  return addresses;
}

/** Paints a viewport from tiles. In place of a missing tile it scales cached tiles of other levels. */
export class TileRenderer {
  /** @type {WeakMap<Tile, OffscreenCanvas>} */
  #imageCache = new WeakMap();
  #imageCacheKey = "";
  /** @type {Uint32Array | null} */
  #palette = null;

  /**
   * @param {TileSource} source
   * @param {Viewport} viewport
   */
  constructor(source, viewport) {
    this.source = source;
    this.viewport = viewport;
  }

  /** @param {Uint32Array} palette */
  setPalette(palette) {
    this.#palette = palette;
    this.#imageCacheKey = "";
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {TileAddress[]} addresses
   * @returns {boolean} Whether every tile in `addresses` was painted at full resolution.
   */
  paint(context, addresses) {
    const { view, height, isLogScale } = this.viewport;
    const cacheKey = [view.low_hz, view.high_hz, height, isLogScale, devicePixelRatio].join();
    if (cacheKey !== this.#imageCacheKey) this.#imageCache = new WeakMap();
    this.#imageCacheKey = cacheKey;

    const missing = addresses.filter((address) => !this.source.getTile(address));
    for (const address of missing) {
      const coarser = Array.from({ length: MAX_FALLBACK_LEVELS }, (_, step) => ({
        ...address,
        level: address.level + step + 1,
        index: Math.floor(address.index / 2 ** (step + 1)),
      }));
      [{ ...address, draft: true }, ...coarser].some((fallback) => this.#drawTile(context, fallback));
      for (const half of [0, 1])
        this.#drawTile(context, { ...address, level: address.level - 1, index: address.index * 2 + half });
    }
    return addresses.filter((address) => this.#drawTile(context, address)).length === addresses.length;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {TileAddress} address
   */
  #drawTile(context, address) {
    const tile = this.source.getTile(address);
    if (!tile || !this.#palette) return false;
    const image = this.#imageCache.get(tile) ?? colourTile(tile, this.viewport, this.#palette);
    this.#imageCache.set(tile, image);
    const column_s = 2 ** address.level / this.viewport.recording.sample_rate;
    // Rounding the edges to device pixels avoids seams between tiles.
    const scale = context.getTransform().a;
    const [left, right] = [0, tile.columns].map(
      (column) => Math.round(this.viewport.x((address.index * TILE_COLUMNS + column) * column_s) * scale) / scale,
    );
    context.drawImage(image, left, 0, right - left, this.viewport.height);
    return true;
  }
}
