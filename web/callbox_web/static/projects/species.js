// The species autocomplete on the new project page. A selected name is appended to the label list.
import { findElement } from "../shared/dom.js";

const labelList = findElement(document, "#label-list", HTMLTextAreaElement);
const searchField = findElement(document, "#species-search", HTMLInputElement);
const matchList = findElement(document, "#species-matches", HTMLElement);
let isEnterPending = false;

/** @param {string} name */
function appendLabel(name) {
  // A single line is a comma-separated list. Split it, or it would be parsed as one name once there is a second line.
  const names = labelList.value.trim().split(labelList.value.trim().includes("\n") ? "\n" : /[,;\t]/);
  labelList.value = `${[...names.map((entry) => entry.trim()).filter(Boolean), name].join("\n")}\n`;
  labelList.scrollTop = labelList.scrollHeight;
  searchField.value = "";
  matchList.replaceChildren();
  searchField.focus();
}

/** The last button's value is the query of the displayed matches. If it is outdated, wait for the next response. */
function addFirstMatch() {
  const names = [...matchList.querySelectorAll("button")].map((button) => button.value);
  isEnterPending = names.at(-1) !== searchField.value.trim();
  if (!isEnterPending) appendLabel(names[0]);
}

matchList.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (button) appendLabel(button.value);
});
searchField.addEventListener("keydown", (event) => {
  isEnterPending = false;
  if (event.key !== "Enter") return;
  event.preventDefault();
  if (searchField.value.trim()) addFirstMatch();
});
new MutationObserver(() => isEnterPending && addFirstMatch()).observe(matchList, { childList: true });

// The species list is downloaded with BirdNET, so a query typed during the download is repeated afterwards.
let hasSpecies = false;
document.addEventListener("htmx:after:swap", () => {
  if (hasSpecies || !document.querySelector("#birdnet .success")) return;
  hasSpecies = true;
  if (searchField.value) searchField.dispatchEvent(new Event("input"));
});
