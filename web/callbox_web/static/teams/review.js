// Shortcuts for the adjudication queue. They act on the first undecided item.
import { findElement } from "../shared/dom.js";
import { bindKeys } from "../shared/keys.js";

const findFirstUndecided = () => document.querySelector(".case:has([name=present])");

/** @type {Element | null} The form whose request, submitted by a shortcut, is in flight. */
let keyboardSubmittedForm = null;

/** @param {boolean} isPresent */
function submitDecision(isPresent) {
  const card = findFirstUndecided();
  if (!card || card.querySelector(".htmx-request")) return;
  findElement(card, "audio", HTMLAudioElement).pause();
  keyboardSubmittedForm = card.querySelector("form");
  findElement(card, `[name=present][value=${isPresent}]`, HTMLButtonElement).click();
}

function togglePlayback() {
  const audio = findFirstUndecided()?.querySelector("audio");
  if (audio?.paused) audio.play().catch(() => {});
  else audio?.pause();
}

bindKeys([
  { group: "Cases", keys: "Space", title: "Play or pause", run: togglePlayback },
  { group: "Cases", keys: "y", title: "It is present", run: () => submitDecision(true) },
  { group: "Cases", keys: "n", title: "It is absent", run: () => submitDecision(false) },
]);
// Scroll to the next item only after a decision by keyboard.
document.addEventListener("htmx:finally:request", ({ target }) => {
  if (target !== keyboardSubmittedForm) return;
  keyboardSubmittedForm = null;
  findFirstUndecided()?.scrollIntoView({ block: "nearest" });
});
