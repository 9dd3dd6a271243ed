/** @import { Recording } from "./types.js" */
import { watchRecordingKey } from "../media/access.js";
import { Emitter } from "../shared/emitter.js";
import { fetchMedia } from "./media.js";

/**
 * @typedef {{ channel: number, fft_size: number, denoise: boolean }} Analysis
 * @typedef {Analysis & { level: number, index: number, draft: boolean }} TileAddress
 * @typedef {{ columns: number, bins: number, grey: Uint8Array }} Tile Rows run from the highest bin to the lowest.
 */

// The grid and the grey scale are those of callbox.audio.spectrogram.tiles.
export const TILE_COLUMNS = 512;
export const [BLACK_LEVEL, WHITE_LEVEL] = [64, 192];

const MAX_CACHED_TILES = 80;
// Browsers open at most six connections per server. Saving and playback must always have a free one.
const MAX_CONCURRENT_REQUESTS = 4;
const MAX_CONCURRENT_SLOW_REQUESTS = 2;
const FIRST_SLOW_LEVEL = 17;
const DRAFT_FALLBACK_DELAY_MS = 300;
const RETRY_DELAY_MS = 3000;

/** @param {TileAddress} address */
const getCacheKey = ({ channel, fft_size, denoise, level, index, draft }) =>
  [channel, fft_size, denoise, level, index, draft].join();

/** @param {TileAddress} address A tile of such a level may wait for the overview of hours of audio to be computed. */
const isSlow = (address) => address.level >= FIRST_SLOW_LEVEL && !address.draft;

/** @typedef {{ tile: null, problem: string | null }} TileSourceEvents */

/**
 * Fetches the requested tiles in priority order, and stores them in an LRU cache.
 * @extends {Emitter<TileSourceEvents>}
 */
export class TileSource extends Emitter {
  /** @type {Map<string, Tile>} Least recently used first. */
  #cache = new Map();
  /** @type {Map<string, TileAddress>} */
  #inFlight = new Map();
  /** @type {Set<string>} */
  #failedKeys = new Set();
  /** @type {TileAddress[][]} */
  #requestsByPriority = [];
  #usesDrafts = false;
  #mediaKey;

  /** @param {Recording} recording */
  constructor(recording) {
    super();
    this.recording = recording;
    this.#mediaKey = recording.media_key;
    watchRecordingKey(recording, this.signal, (key) => {
      this.#mediaKey = key;
      this.#cache.clear();
      this.#failedKeys.clear();
      this.emit("tile", null);
    });
  }

  /** @param {TileAddress} address */
  getTile(address) {
    const cacheKey = getCacheKey(address);
    const tile = this.#cache.get(cacheKey);
    if (tile && this.#cache.delete(cacheKey)) this.#cache.set(cacheKey, tile);
    return tile;
  }

  /**
   * Replace the tiles requested at `priority`. Lower values are fetched first.
   * @param {number} priority
   * @param {TileAddress[]} addresses
   */
  requestTiles(priority, addresses) {
    this.#requestsByPriority[priority] = addresses;
    this.#fetchMissingTiles();
  }

  #fetchMissingTiles() {
    if (this.signal.aborted) return;
    const missing = this.#requestsByPriority.flat().filter((address) => !this.#cache.has(getCacheKey(address)));
    const drafts = this.#usesDrafts ? missing.filter(isSlow).map((address) => ({ ...address, draft: true })) : [];
    for (const address of [...missing, ...drafts]) {
      if (this.#inFlight.size >= MAX_CONCURRENT_REQUESTS) return;
      const cacheKey = getCacheKey(address);
      if (this.#cache.has(cacheKey) || this.#inFlight.has(cacheKey) || this.#failedKeys.has(cacheKey)) continue;
      if (isSlow(address) && [...this.#inFlight.values()].filter(isSlow).length >= MAX_CONCURRENT_SLOW_REQUESTS)
        continue;
      this.#fetchTile(cacheKey, address);
    }
  }

  /**
   * @param {string} cacheKey
   * @param {TileAddress} address
   */
  async #fetchTile(cacheKey, address) {
    this.#inFlight.set(cacheKey, address);
    const draftTimer = setTimeout(() => {
      this.#usesDrafts ||= isSlow(address);
      this.#fetchMissingTiles();
    }, DRAFT_FALLBACK_DELAY_MS);
    try {
      const { level, index, ...analysis } = address;
      const query = { ...analysis, key: this.#mediaKey };
      const response = await fetchMedia(`/recordings/${this.recording.id}/tiles/${level}/${index}`, query, this.signal);
      const tile = await decodeTile(await response.blob());
      // A tile that was requested before the key changed may show muted audio.
      if (query.key === this.#mediaKey) this.#cache.set(cacheKey, tile);
      for (const evictedKey of [...this.#cache.keys()].slice(0, -MAX_CACHED_TILES)) this.#cache.delete(evictedKey);
      this.emit("problem", null);
      this.emit("tile", null);
    } catch (error) {
      this.#failedKeys.add(cacheKey);
      this.emit("problem", /** @type {Error} */ (error).message);
      setTimeout(() => this.#failedKeys.delete(cacheKey) && this.#fetchMissingTiles(), RETRY_DELAY_MS);
    }
    clearTimeout(draftTimer);
    this.#inFlight.delete(cacheKey);
    this.#fetchMissingTiles();
  }
}

/**
 * @param {Blob} jpeg
 * @returns {Promise<Tile>}
 */
async function decodeTile(jpeg) {
  const bitmap = await createImageBitmap(jpeg);
  const { width: columns, height: bins } = bitmap;
  const canvas = new OffscreenCanvas(columns, bins);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  const { data } = context.getImageData(0, 0, columns, bins);
  const grey = new Uint8Array(columns * bins);
  for (let pixel = 0; pixel < grey.length; pixel++) grey[pixel] = data[pixel * 4];
  return { columns, bins, grey };
}
