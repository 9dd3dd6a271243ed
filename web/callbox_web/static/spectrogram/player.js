/** @import { Spectrogram } from "./spectrogram.js" */
/** @import { Region, Span } from "./types.js" */
import { watchRecordingKey } from "../media/access.js";
import { sleep } from "../shared/sleep.js";
import { fetchMedia } from "./media.js";

// Seconds of playback per request. At most about two chunks are in memory.
const CHUNK_DURATION_S = 8;
const FETCH_AHEAD_S = 4;
const SAMPLE_RATE = 48_000;

/** @type {AudioContext | undefined} Browsers limit the number of contexts per page. */
let sharedContext;

/**
 * @typedef {object} Playback
 * @property {Region} region With the band that is played.
 * @property {Region} requestedRegion With its original band, regardless of the band-pass setting.
 * @property {AbortController} abortController
 * @property {GainNode} gain
 * @property {(Span & { clockStart_s: number, clockEnd_s: number })[]} chunks
 *   The scheduled spans, with their times on the audio clock.
 * @property {boolean} isFullyScheduled Whether the last chunk has been scheduled.
 * @property {number} time_s
 */

/** Plays a region of a recording, and fetches its audio in chunks. */
export class Player {
  /** @type {Playback | null} */
  #playback = null;
  /** @type {{ key: string, wav: Promise<ArrayBuffer> } | null} */
  #cachedChunk = null;
  #spectrogram;

  /** @param {Spectrogram} spectrogram */
  constructor(spectrogram) {
    this.#spectrogram = spectrogram;
    spectrogram.signal.addEventListener("abort", () => this.stop());
    watchRecordingKey(spectrogram.recording, spectrogram.signal, () => {
      this.#cachedChunk = null;
      this.#restart();
    });
  }

  /** The playback position, or null if stopped. */
  get time_s() {
    return this.#playback?.time_s ?? null;
  }

  /**
   * @param {Region} region
   * @param {{ bandPass?: boolean, from_s?: number }} options `bandPass` defaults to the setting.
   */
  play(region, { bandPass = this.#spectrogram.settings.values.band_pass, from_s = region.start_s } = {}) {
    this.stop();
    sharedContext ??= new AudioContext({ sampleRate: SAMPLE_RATE });
    sharedContext.resume();
    const gain = new GainNode(sharedContext, { gain: this.#linearGain });
    gain.connect(sharedContext.destination);
    const { start_s, end_s, low_hz, high_hz } = region;
    const band =
      bandPass && (low_hz ?? 0) < (high_hz ?? Infinity) ? { low_hz, high_hz } : { low_hz: null, high_hz: null };
    // A zero-length region is played for 1 s from `start_s`.
    const regionEnd_s = Math.min(end_s > start_s ? end_s : start_s + 1, this.#spectrogram.recording.duration_s);
    const playedRegion = { start_s, end_s: regionEnd_s, ...band };
    const playback = {
      region: playedRegion,
      requestedRegion: region,
      abortController: new AbortController(),
      gain,
      chunks: [],
      isFullyScheduled: false,
      time_s: from_s,
    };
    this.#playback = playback;
    this.#scheduleChunks(playback, sharedContext).catch((error) => {
      if (playback.abortController.signal.aborted) return;
      this.stop();
      this.#spectrogram.emit("problem", `The sound cannot be played. ${error.message}`);
    });
    this.#updatePlayhead(playback, sharedContext);
  }

  /** @param {Region} region Its first chunk is fetched now, so that playback starts without delay. */
  prefetch(region) {
    this.#fetchChunk(region, region.start_s);
  }

  stop() {
    if (!this.#playback) return;
    this.#playback.abortController.abort();
    this.#playback.gain.disconnect();
    this.#playback = null;
    this.#spectrogram.emit("playhead", null);
  }

  /** @param {object} change The settings that changed. They take effect at the playback position. */
  applySettings(change) {
    if (!this.#playback) return;
    this.#playback.gain.gain.value = this.#linearGain;
    if (["speed", "loop", "channel", "band_pass"].some((name) => name in change)) this.#restart();
  }

  /** Discard the scheduled audio, and continue from the playhead. */
  #restart() {
    if (this.#playback) this.play(this.#playback.requestedRegion, { from_s: this.#playback.time_s });
  }

  get #linearGain() {
    return 10 ** (this.#spectrogram.settings.values.gain_db / 20);
  }

  /**
   * Fetch the chunk of `region` that begins at `start_s`. The last chunk is cached for loops and replays.
   * @param {Region} region
   * @param {number} start_s
   */
  #fetchChunk(region, start_s) {
    const { recording, channel, settings, signal } = this.#spectrogram;
    const { speed } = settings.values;
    const end_s = Math.min(start_s + CHUNK_DURATION_S * speed, region.end_s);
    const query = {
      start_s,
      end_s,
      low_hz: region.low_hz,
      high_hz: region.high_hz,
      channel,
      speed,
      sample_rate: SAMPLE_RATE,
    };
    if (this.#cachedChunk?.key !== JSON.stringify(query)) {
      const wav = fetchMedia(`/recordings/${recording.id}/audio`, query, signal).then((response) =>
        response.arrayBuffer(),
      );
      wav.catch(() => (this.#cachedChunk = null));
      this.#cachedChunk = { key: JSON.stringify(query), wav };
    }
    return { end_s, wav: this.#cachedChunk.wav };
  }

  /**
   * @param {Playback} playback
   * @param {AudioContext} context
   */
  async #scheduleChunks(playback, context) {
    const { region, abortController, gain, chunks } = playback;
    const { speed, loop } = this.#spectrogram.settings.values;
    const [regionEnd_s, minDuration_s] = [region.end_s, (16 * speed) / SAMPLE_RATE];
    let [start_s, clockStart_s] = [playback.time_s, 0];

    while (regionEnd_s - start_s > minDuration_s && !abortController.signal.aborted) {
      const { end_s, wav } = this.#fetchChunk(region, start_s);
      const buffer = await context.decodeAudioData((await wav).slice(0));
      const source = new AudioBufferSourceNode(context, { buffer });
      clockStart_s = Math.max(clockStart_s, Math.ceil((context.currentTime + 0.02) * SAMPLE_RATE) / SAMPLE_RATE);
      source.connect(gain);
      source.start(clockStart_s);
      chunks.push({ start_s, end_s, clockStart_s, clockEnd_s: clockStart_s + buffer.duration });
      clockStart_s += buffer.duration;
      start_s = end_s;
      if (regionEnd_s - start_s <= minDuration_s) {
        if (!loop) break;
        // A 0.15 s gap between repeats keeps a short call from sounding like a continuous tone.
        [start_s, clockStart_s] = [region.start_s, clockStart_s + 0.15];
      }
      while (clockStart_s - context.currentTime > FETCH_AHEAD_S && !abortController.signal.aborted) {
        await sleep(250);
      }
    }
    playback.isFullyScheduled = true;
  }

  /**
   * @param {Playback} playback
   * @param {AudioContext} context
   */
  #updatePlayhead(playback, context) {
    if (playback.abortController.signal.aborted) return;
    const clock_s = context.currentTime - (context.outputLatency || 0);
    while (playback.chunks[0]?.clockEnd_s <= clock_s) playback.chunks.shift();
    const [chunk] = playback.chunks;
    if (!chunk && playback.isFullyScheduled) {
      this.stop();
      return;
    }
    if (chunk?.clockStart_s <= clock_s) {
      playback.time_s =
        chunk.start_s +
        ((clock_s - chunk.clockStart_s) / (chunk.clockEnd_s - chunk.clockStart_s)) * (chunk.end_s - chunk.start_s);
    }
    this.#spectrogram.emit("playhead", playback.time_s);
    requestAnimationFrame(() => this.#updatePlayhead(playback, context));
  }
}
