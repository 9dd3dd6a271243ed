// Team features of the recording and queue pages: other users' changes, muted spans, box history, and the guide.
/** @import { Shape, Span } from "../spectrogram/types.js" */
/** @import { Workspace } from "../workspace/context.js" */

import { refreshMediaKeys } from "../media/access.js";
import { api } from "../shared/api.js";
import { findElement } from "../shared/dom.js";
import { notify } from "../shared/notices.js";
import { sleep } from "../shared/sleep.js";
import { getErrorMessage } from "../shared/text-format.js";
import { formatDuration } from "../spectrogram/format.js";
import { whenWorkspace } from "../workspace/context.js";

const POLL_INTERVAL_MS = 2000;
const GUIDE_STORAGE_KEY = "callbox.guide";

const panel = findElement(document, ".team-panel", HTMLElement);
const guide = findElement(panel, ".guide", HTMLDetailsElement);
guide.open ||= localStorage.getItem(GUIDE_STORAGE_KEY) === "open";
guide.addEventListener("toggle", () => localStorage.setItem(GUIDE_STORAGE_KEY, guide.open ? "open" : "closed"));

whenWorkspace((workspace) => {
  pollChanges(workspace);
  connectBoxHistory(workspace);
  connectMuteButton(workspace);
  const unsubscribe = workspace.labels.on("current", () => expandGuideSection(workspace.labels.current?.id));
  workspace.spectrogram.signal.addEventListener("abort", unsubscribe);
});

/** @param {Workspace} workspace */
async function pollChanges(workspace) {
  const { spectrogram, boxes, reviews } = workspace;
  const { signal, recording } = spectrogram;
  let [cursorQuery, speechVersion] = ["", ""];
  while (!signal.aborted) {
    try {
      const changes = document.hidden ? null : await api("GET", `/recordings/${recording.id}/changes${cursorQuery}`);
      if (changes && !signal.aborted) {
        if (changes.speech !== speechVersion) await loadMutedSpans(workspace);
        speechVersion = changes.speech;
        if (changes.reviews) await reviews?.reload();
        if (!changes.annotations.length || (await boxes.mergeStored(changes.annotations)))
          cursorQuery = `?after=${changes.batch_id}`;
      }
    } catch {
      // A failed poll leaves the page unchanged, and the next one retries.
    }
    await sleep(POLL_INTERVAL_MS);
  }
}

/** @param {Workspace} workspace */
async function loadMutedSpans({ spectrogram, reviews }) {
  /** @type {{ items: (Span & { id: number })[] }} */
  const { items } = await api("GET", `/recordings/${spectrogram.recording.id}/speech`);
  const text = panel.dataset.hearsSpeech === "1" ? "Speech: muted for annotators" : "Muted: may hold speech";
  /** @type {Shape[]} */
  const shapes = items.flatMap(({ id, start_s, end_s }) => {
    const shape = { id: String(id), start_s, end_s, low_hz: null, high_hz: null, colour: "#aab4ba" };
    return [
      { ...shape, style: "fill" },
      { ...shape, style: "dotted", text },
    ];
  });
  if (spectrogram.signal.aborted) return;
  spectrogram.setLayer("speech", shapes);
  reviews?.setMuted(items);
}

/** @param {Workspace} workspace */
function connectBoxHistory({ spectrogram, boxes }) {
  const container = findElement(panel, ".box-history", HTMLElement);
  let displayedUrl = "";
  const updateHistory = () => {
    const [box, secondBox] = /** @type {{ id?: number, version?: number }[]} */ (boxes.getSelected());
    const historyUrl = box?.id && !secondBox ? `/annotations/${box.id}/history?version=${box.version}` : "";
    container.hidden = !historyUrl;
    if (historyUrl === displayedUrl) return;
    displayedUrl = historyUrl;
    container.replaceChildren();
    // Each request has its own target element, so that a late response cannot appear under another box.
    const source = container.appendChild(document.createElement("div"));
    if (historyUrl) /** @type {any} */ (window).htmx.ajax("GET", historyUrl, { source, target: source });
  };
  spectrogram.on("select", updateHistory);
  boxes.on("change", updateHistory);
  updateHistory();
}

/** @param {Workspace} workspace */
function connectMuteButton(workspace) {
  const { spectrogram } = workspace;
  const muteSpan = async () => {
    const [selected] = spectrogram.selectedShapes;
    const { start_s, end_s } = selected ?? spectrogram.view;
    const description = `${selected ? "the selected box's" : "the visible"} ${formatDuration(end_s - start_s)}`;
    if (!confirm(`Mute ${description} for viewers and annotators? Only a reviewer can take that back.`)) return;
    try {
      await api("POST", `/recordings/${spectrogram.recording.id}/speech`, { start_s, end_s });
      await Promise.all([loadMutedSpans(workspace), refreshMediaKeys()]);
    } catch (error) {
      notify(getErrorMessage(error));
    }
  };
  panel
    .querySelector("[data-action=report-speech]")
    ?.addEventListener("click", muteSpan, { signal: spectrogram.signal });
}

/** @param {number | undefined} label_id */
function expandGuideSection(label_id) {
  for (const section of guide.querySelectorAll("details")) section.open = section.dataset.label === String(label_id);
}
