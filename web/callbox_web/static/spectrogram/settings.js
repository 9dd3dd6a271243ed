import { Emitter } from "../shared/emitter.js";

export const DEFAULT_SETTINGS = {
  brightness: 0,
  contrast: 0,
  colour_map: "magma",
  fft_size: 512,
  scale: "linear",
  denoise: false,
  /** @type {number | null} Null selects the recording's analysis channel. */
  channel: null,
  low_hz: 0,
  /** @type {number | null} */
  high_hz: null,
  speed: 1,
  gain_db: 0,
  loop: false,
  band_pass: true,
};

/** @typedef {typeof DEFAULT_SETTINGS} SettingValues */

/** @typedef {{ change: Partial<SettingValues> }} SettingsEvents */

/**
 * A user's display and playback settings for a project, persisted in local storage.
 * @extends {Emitter<SettingsEvents>}
 */
export class Settings extends Emitter {
  #storageKey;

  /** @param {string} scope The project id: bats and whales need different settings. */
  constructor(scope) {
    super();
    this.#storageKey = `callbox.display.${scope}`;
    /** @type {SettingValues} */
    this.values = { ...DEFAULT_SETTINGS, ...this.#readStoredValues() };
  }

  /**
   * @param {Partial<SettingValues>} change
   * @param {{ persist?: boolean }} options
   */
  set(change, { persist = true } = {}) {
    this.values = { ...this.values, ...change };
    if (persist) localStorage.setItem(this.#storageKey, JSON.stringify({ ...this.#readStoredValues(), ...change }));
    this.emit("change", change);
  }

  /** @param {Partial<SettingValues>} values Applied only to settings that have no stored value, and not persisted. */
  setDefaults(values) {
    const unsetEntries = Object.entries(values).filter(([name]) => !(name in this.#readStoredValues()));
    this.set(Object.fromEntries(unsetEntries), { persist: false });
  }

  #readStoredValues() {
    return JSON.parse(localStorage.getItem(this.#storageKey) ?? "{}");
  }
}
