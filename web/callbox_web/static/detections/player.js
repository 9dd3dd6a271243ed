// Plays one clip at a time, and moves a playhead across its spectrogram.
import { createAudioPlayer } from "../media/page.js";
import { notify } from "../shared/notices.js";

const audio = createAudioPlayer();
/** @type {HTMLElement | null} */
let playingButton = null;

export function stopPlayback() {
  audio.pause();
  playingButton?.classList.remove("playing");
  playingButton = null;
}

/** @param {HTMLElement} button */
export function playClip(button) {
  stopPlayback();
  playingButton = button;
  button.classList.add("playing");
  audio.src = `${button.dataset.sound}&speed=${button.dataset.speed}`;
  audio.play().then(updatePlayhead, (error) => {
    if (error.name === "AbortError") return;
    stopPlayback();
    notify("That clip cannot be played. Open its recording to see why.", "warning");
  });
}

/** @param {HTMLElement} button */
export function togglePlayback(button) {
  if (playingButton === button) stopPlayback();
  else playClip(button);
}

function updatePlayhead() {
  const playhead = playingButton?.querySelector("line");
  if (!playhead || !playingButton?.isConnected || audio.paused) return stopPlayback();
  const width = Number(playhead.dataset.to) - Number(playhead.dataset.from);
  playhead.setAttribute("transform", `translate(${(width * audio.currentTime) / audio.duration || 0})`);
  requestAnimationFrame(updatePlayhead);
}
