// The notice at the top of the page. A new one replaces the previous one.
import { createElement, findElement } from "./dom.js";

const AUTO_DISMISS_MS = 5000;

/** @typedef {"error" | "warning" | "success" | ""} NoticeKind */

/**
 * Show `message`. An error stays until it is closed or a retry succeeds; other kinds for `AUTO_DISMISS_MS`.
 * @param {string} message
 * @param {NoticeKind} [kind]
 */
export function notify(message, kind = "error") {
  const notice = showNotice(message, kind);
  if (kind !== "error") setTimeout(() => notice.remove(), AUTO_DISMISS_MS);
}

/**
 * Show a notice that stays until it is removed or replaced.
 * @param {string} message
 * @param {NoticeKind} kind
 */
export function showNotice(message, kind) {
  const closeButton = createElement("button", { type: "button", className: "quiet" }, "Close");
  closeButton.dataset.dismiss = "";
  const notice = createElement("div", { className: `notice ${kind}` }, createElement("span", {}, message), closeButton);
  findElement(document, "#notices", HTMLElement).replaceChildren(notice);
  return notice;
}
