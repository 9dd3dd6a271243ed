/** @import { KeyBinding } from "../shared/keys.js" */
/** @import { Spectrogram } from "./spectrogram.js" */
/** @import { Region } from "./types.js" */
import { findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";
import { releaseFocusAfterChoice } from "./focus.js";
import { connectFrequencyRange } from "./frequency-range.js";
import { DEFAULT_SETTINGS } from "./settings.js";

const PLAYBACK_SETTINGS = ["speed", "gain_db", "loop", "band_pass"];

/**
 * Bind the shortcuts of `spectrogram`, and connect the `toolbar` macro's buttons and fields to it.
 * @param {HTMLElement} toolbar
 * @param {Spectrogram} spectrogram
 * @param {{ defaultRegion?: Region }} options `defaultRegion` is played instead of the view if nothing is selected.
 */
export function connectControls(toolbar, spectrogram, { defaultRegion } = {}) {
  const { viewport, player, settings, recording, signal } = spectrogram;
  const fullBand = { low_hz: null, high_hz: null };
  const playView = () => player.play(spectrogram.view, { bandPass: settings.values.band_pass });
  const zoomTime = (/** @type {number} */ factor) => spectrogram.setView(viewport.movedInTime({ factor }));

  const actions = {
    play() {
      const [selectedRegion, { cursor_s, view }] = [computeBoundingRegion(spectrogram.selectedShapes), spectrogram];
      if (player.time_s !== null) player.stop();
      else if (selectedRegion) player.play(selectedRegion, { bandPass: settings.values.band_pass });
      else if (cursor_s !== null && cursor_s >= view.start_s && cursor_s <= view.end_s) {
        player.play({ start_s: cursor_s, end_s: recording.duration_s, ...fullBand });
      } else if (defaultRegion) player.play(defaultRegion);
      else playView();
    },
    "zoom-in": () => zoomTime(2),
    "zoom-out": () => zoomTime(0.5),
    "zoom-all": () => spectrogram.setView({ start_s: 0, end_s: recording.duration_s, ...spectrogram.defaultBand }),
    "reset-display": () =>
      settings.set(
        Object.fromEntries(Object.entries(DEFAULT_SETTINGS).filter(([name]) => !PLAYBACK_SETTINGS.includes(name))),
      ),
  };
  for (const [name, action] of Object.entries(actions)) {
    findElement(toolbar, `[data-action=${name}]`, HTMLElement).addEventListener("click", action, { signal });
  }
  const playButton = findElement(toolbar, "[data-action=play]", HTMLElement);
  spectrogram.on("playhead", (time_s) => {
    if (playButton.classList.contains("playing") === (time_s !== null)) return;
    findElement(playButton, "span", HTMLElement).textContent = playButton.classList.toggle("playing") ? "Stop" : "Play";
  });
  // A sample rate above 192 kHz implies bat calls, which are inaudible at their original speed.
  settings.setDefaults({ speed: recording.sample_rate > 192_000 ? 0.1 : 1 });
  connectSettings(toolbar, spectrogram);

  /** @type {(key: string, forwardSuffix: string) => number} */
  const getDirection = (key, forwardSuffix) => (key.endsWith(forwardSuffix) ? 1 : -1);
  const speeds = [...findElement(toolbar, "[name=speed]", HTMLSelectElement).options].map(({ value }) => Number(value));
  /** @type {KeyBinding[]} */
  const playbackBindings = [
    { keys: "Space", title: "Play or stop: the selected box, else from the cursor, else the view", run: actions.play },
    { keys: "v", title: "Play the view", run: playView },
    { keys: "Shift+l", title: "Loop", run: () => settings.set({ loop: !settings.values.loop }) },
    {
      keys: ["<", ">"],
      title: "Slower, faster",
      run: (_, key) =>
        settings.set({
          speed: speeds[speeds.indexOf(settings.values.speed) + getDirection(key, ">")] ?? settings.values.speed,
        }),
    },
  ];
  /** @type {KeyBinding[]} */
  const viewBindings = [
    {
      keys: ["ArrowLeft", "ArrowRight"],
      title: "Pan (or Shift and the wheel, or drag with the right button)",
      repeats: true,
      run: (_, key) =>
        spectrogram.setView(viewport.movedInTime({ shift: (-viewport.width / 8) * getDirection(key, "Right") })),
    },
    {
      keys: ["PageUp", "PageDown"],
      title: "Back or on by a screen",
      repeats: true,
      run: (_, key) => spectrogram.panByPage(getDirection(key, "Down")),
    },
    {
      keys: ["+", "-"],
      title: "Zoom time (or the two keys right of 0, or the wheel)",
      repeats: true,
      run: (_, key) => zoomTime(key === "+" ? 2 : 0.5),
    },
    { keys: "=", repeats: true, run: () => zoomTime(2) },
    {
      keys: ["Shift+ArrowUp", "Shift+ArrowDown"],
      title: "Zoom frequency (or Alt and the wheel)",
      repeats: true,
      run: (_, key) =>
        spectrogram.setView(viewport.movedInFrequency({ y: viewport.height, factor: 1.4 ** getDirection(key, "Up") })),
    },
    {
      keys: defaultRegion ? "Shift+z" : "z",
      title: "Zoom to the selection, or out to the whole recording",
      run() {
        const selectedRegion = computeBoundingRegion(spectrogram.selectedShapes);
        if (selectedRegion) spectrogram.scrollIntoView(selectedRegion, { zoom: true });
        else actions["zoom-all"]();
      },
    },
  ];
  const displayMenu = findElement(toolbar, "details", HTMLDetailsElement);
  const closeDisplayMenu = () => displayMenu.open && !displayMenu.toggleAttribute("open");
  addEventListener(
    "pointerdown",
    ({ target }) => displayMenu.contains(/** @type {Node} */ (target)) || closeDisplayMenu(),
    {
      signal,
    },
  );
  addEventListener("keydown", ({ key }) => key === "Escape" && closeDisplayMenu(), { signal });

  const unbind = bindKeys([
    ...playbackBindings.map((binding) => ({ ...binding, group: "Hear" })),
    ...viewBindings.map((binding) => ({ ...binding, group: "Look" })),
  ]);
  signal.addEventListener("abort", unbind);
}

/**
 * Return the smallest region that contains all `regions`, or null if there are none.
 * @param {Region[]} regions
 * @returns {Region | null}
 */
function computeBoundingRegion(regions) {
  if (!regions.length) return null;
  return regions.reduce((bounds, { start_s, end_s, low_hz, high_hz }) => ({
    start_s: Math.min(bounds.start_s, start_s),
    end_s: Math.max(bounds.end_s, end_s),
    low_hz: bounds.low_hz === null || low_hz === null ? null : Math.min(bounds.low_hz, low_hz),
    high_hz: bounds.high_hz === null || high_hz === null ? null : Math.max(bounds.high_hz, high_hz),
  }));
}

/**
 * Bind each named field in `toolbar` to the setting of the same name, in both directions.
 * @param {HTMLElement} toolbar
 * @param {Spectrogram} spectrogram
 */
function connectSettings(toolbar, spectrogram) {
  const { settings, recording, signal } = spectrogram;
  const fields = /** @type {NodeListOf<HTMLInputElement>} */ (toolbar.querySelectorAll("[name]:not([name$=_hz])"));
  const channelSelect = findElement(toolbar, "[name=channel]", HTMLSelectElement);
  channelSelect.replaceChildren(
    ...Array.from({ length: recording.channels }, (_, index) => new Option(`${index + 1}`, `${index}`)),
  );
  channelSelect.disabled ||= recording.channels === 1;
  connectFrequencyRange(toolbar, spectrogram);

  const renderSettings = () => {
    /** @type {Record<string, unknown>} */
    const values = { ...settings.values, channel: spectrogram.channel };
    for (const field of fields) {
      if (field.type === "checkbox") field.checked = Boolean(values[field.name]);
      else field.value = String(values[field.name] ?? "");
    }
    findElement(toolbar, "output", HTMLOutputElement).value =
      `${settings.values.gain_db > 0 ? "+" : ""}${settings.values.gain_db} dB`;
  };
  renderSettings();
  signal.addEventListener("abort", settings.on("change", renderSettings));

  for (const field of fields) {
    const name = /** @type {keyof typeof DEFAULT_SETTINGS} */ (field.name);
    const readValue = () => {
      if (field.type === "checkbox") return field.checked;
      if (field.value === "") return DEFAULT_SETTINGS[name];
      return typeof DEFAULT_SETTINGS[name] === "string" ? field.value : Number(field.value);
    };
    const applyValue = () => field.reportValidity() && settings.set({ [name]: readValue() });
    field.addEventListener(field.type === "range" ? "input" : "change", applyValue, { signal });
  }
  releaseFocusAfterChoice(toolbar, signal);
}
