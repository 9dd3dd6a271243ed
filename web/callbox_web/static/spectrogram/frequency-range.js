/** @import { Spectrogram } from "./spectrogram.js" */
import { findElement } from "../shared/dom.js";

/**
 * Connect the From and To fields. They are applied together, and only while they form a valid range.
 * @param {HTMLElement} toolbar
 * @param {Spectrogram} spectrogram
 */
export function connectFrequencyRange(toolbar, { settings, viewport, signal }) {
  const { nyquist_hz } = viewport;
  const fields = ["low_hz", "high_hz"].map((name) => findElement(toolbar, `[name=${name}]`, HTMLInputElement));
  const [lowField, highField] = fields;
  const errorElement = findElement(toolbar, ".frequency-range-error", HTMLElement);
  highField.placeholder = String(nyquist_hz);

  const readRange = () => ({
    low_hz: Number(lowField.value),
    high_hz: highField.value ? Number(highField.value) : null,
  });

  function validateRange() {
    const { low_hz, high_hz } = readRange();
    let message = "";
    if (high_hz !== null && low_hz >= high_hz) message = `From (${low_hz} Hz) must be below To (${high_hz} Hz).`;
    else if (low_hz >= nyquist_hz)
      message = `From (${low_hz} Hz) must be below this recording's highest frequency (${nyquist_hz} Hz).`;
    Object.assign(errorElement, { textContent: message, hidden: !message });
    return !message;
  }

  function showRange() {
    lowField.value = String(settings.values.low_hz);
    highField.value = String(settings.values.high_hz ?? "");
    validateRange();
  }

  const applyRange = () =>
    validateRange() && fields.every((field) => field.reportValidity()) && settings.set(readRange());
  for (const field of fields) field.addEventListener("change", applyRange, { signal });
  const unsubscribe = settings.on("change", (change) => ("low_hz" in change || "high_hz" in change) && showRange());
  signal.addEventListener("abort", unsubscribe);
  showRange();
}
