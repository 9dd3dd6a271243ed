// Stores the view in the page's URL, so that any view can be bookmarked or shared.
/** @import { Spectrogram } from "../spectrogram/spectrogram.js" */
/** @import { Recording, View } from "../spectrogram/types.js" */
import { notify } from "../shared/notices.js";

const VIEW_PARAMETERS = /** @type {const} */ (["start_s", "end_s", "low_hz", "high_hz"]);
const URL_DEBOUNCE_MS = 250;

/**
 * Return the URL's view and settings. The default span is 10 s, or 480,000 frames at a rate outside 16–96 kHz.
 * @param {Recording} recording
 */
export function readUrlState(recording) {
  const query = new URLSearchParams(location.search);
  const parseNumber = (/** @type {string} */ name) => Number.parseFloat(query.get(name) ?? "");
  /** @type {Partial<View>} */
  const requestedView = Object.fromEntries(
    VIEW_PARAMETERS.map((name) => [name, parseNumber(name)]).filter(([, value]) => Number.isFinite(value)),
  );
  const { sample_rate, duration_s } = recording;
  for (const [lower, upper] of [VIEW_PARAMETERS.slice(0, 2), VIEW_PARAMETERS.slice(2)]) {
    if (!(parseNumber(lower) > parseNumber(upper))) continue;
    notify(
      `In the address, ${lower} (${requestedView[lower]}) is above ${upper} (${requestedView[upper]}), so they were swapped.`,
      "warning",
    );
    [requestedView[lower], requestedView[upper]] = [requestedView[upper], requestedView[lower]];
  }
  const defaultSpan_s = sample_rate < 16_000 || sample_rate > 96_000 ? 480_000 / sample_rate : 10;
  const start_s = requestedView.start_s ?? 0;
  const end_s = start_s + (duration_s < 1.5 * defaultSpan_s ? duration_s : defaultSpan_s);
  const [channel, scale] = [parseNumber("channel"), query.get("scale")];
  const settings = {
    ...(Number.isInteger(channel) && channel >= 0 && { channel }),
    ...((scale === "log" || scale === "linear") && { scale }),
  };
  return { view: { start_s, end_s, ...requestedView }, settings };
}

/** @param {Spectrogram} spectrogram */
export function syncUrlWithView(spectrogram) {
  let timer = 0;
  const writeUrl = () => {
    const { view, recording, settings, channel } = spectrogram;
    const url = new URL(location.href);
    for (const name of VIEW_PARAMETERS)
      url.searchParams.set(name, String(Number(view[name].toFixed(name.endsWith("_s") ? 6 : 2))));
    url.searchParams.set("scale", settings.values.scale);
    if (recording.channels > 1) url.searchParams.set("channel", String(channel));
    history.replaceState(history.state, "", url);
  };
  spectrogram.on("view", () => {
    clearTimeout(timer);
    timer = setTimeout(writeUrl, URL_DEBOUNCE_MS);
  });
}
