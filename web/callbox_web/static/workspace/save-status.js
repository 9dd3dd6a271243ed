/** @import { Labels } from "./labels.js" */
/** @import { Outbox } from "./outbox.js" */
/** @import { BoxFields, OutboxMessage, StoredBox } from "./types.js" */

import { api } from "../shared/api.js";
import { createElement, findElement } from "../shared/dom.js";
import { formatCount } from "../shared/text-format.js";
import { formatFrequency, formatTime } from "../spectrogram/format.js";

const MAX_DISPLAYED_REJECTIONS = 3;
const ACCESS_MESSAGES = {
  removed: "You are no longer a member of this project, or it has been deleted. Nothing can be saved. Ask an owner.",
  demoted: "Your role in this project is now viewer, so nothing can be saved. Ask an owner.",
};

/**
 * Display the save status, and let the user resend or discard the edits that the server rejected.
 * @param {ParentNode} root
 * @param {Outbox} outbox
 * @param {Labels} labels
 */
export function connectSaveStatus(root, outbox, labels) {
  const statusElement = findElement(root, ".save-status", HTMLElement);
  const noticeList = findElement(root, ".refusals", HTMLElement);
  /** @type {OutboxMessage[] | null} */
  let renderedHeld = null;
  const serverErrorNotice = createElement("div", { className: "notice warning", role: "alert" });
  const accessText = createElement("span", {});
  const discardButton = createElement(
    "button",
    { type: "button", onclick: () => outbox.discardWaiting() },
    "Drop my edits",
  );
  const accessNotice = createElement("div", { className: "notice error", role: "alert" }, accessText, discardButton);

  function renderStatus() {
    const { waiting, held, blockedBy, accessLoss } = outbox;
    const countText = formatCount(waiting.length, "edit waits", "edits wait");
    const state = accessLoss ? "access" : waiting.length ? (blockedBy ?? "saving") : held.length ? "refused" : "saved";
    const content = {
      saved: ["Saved"],
      saving: ["Saving…"],
      refused: ["Not all saved"],
      access: [waiting.length ? `No access: ${countText}` : "No access"],
      network: [`No connection: ${countText}`],
      server: [`The server cannot save: ${countText}`],
      login: [createElement("a", { href: "/login", target: "_blank" }, "Log in again"), `: ${countText}`],
    }[state];
    const statusText = createElement("span", {}, ...content);
    statusElement.dataset.state = state;
    if (statusText.textContent !== statusElement.textContent) statusElement.replaceChildren(statusText);

    if (held !== renderedHeld) renderRejections(held);
    const serverErrorText = `${outbox.serverErrorMessage} Your edits are kept, and are sent as soon as the server can take them.`;
    if (serverErrorNotice.textContent !== serverErrorText) serverErrorNotice.textContent = serverErrorText;
    if (state !== "server") serverErrorNotice.remove();
    else if (!serverErrorNotice.isConnected) noticeList.prepend(serverErrorNotice);
    renderAccessLoss();
  }

  function renderAccessLoss() {
    const { accessLoss, waiting } = outbox;
    if (!accessLoss) return accessNotice.remove();
    const editsNote = " Your edits are kept in this browser, and are sent if you get your role back.";
    const text = ACCESS_MESSAGES[accessLoss] + (waiting.length ? editsNote : "");
    if (accessText.textContent !== text) accessText.textContent = text;
    discardButton.hidden = !waiting.length;
    if (!accessNotice.isConnected) noticeList.prepend(accessNotice);
  }

  /** @param {OutboxMessage[]} held */
  function renderRejections(held) {
    renderedHeld = held;
    const uuids = [...new Set(held.map(({ uuid }) => uuid))];
    const groups = uuids
      .slice(0, MAX_DISPLAYED_REJECTIONS)
      .map((uuid) => held.filter((message) => message.uuid === uuid));
    noticeList.replaceChildren(...groups.map((messages) => createRejectionNotice(messages, outbox, labels)));
    if (uuids.length > MAX_DISPLAYED_REJECTIONS) {
      const text = `${uuids.length} edits in all were not saved.`;
      noticeList.append(createChoiceNotice([text], uuids, outbox, ["Drop them all", "Send them all again"]));
    }
  }
  outbox.on("change", renderStatus);
  renderStatus();
}

/** @type {(messages: OutboxMessage[], outbox: Outbox, labels: Labels) => HTMLElement} */
function createRejectionNotice(messages, outbox, labels) {
  const [{ uuid, theirs, problem, kind, recording_id }] = messages;
  const recordingLink = createRecordingLink(recording_id, theirs);
  if (!theirs) {
    const subject = { draw: "A new box", edit: "An edit", review: "A review", withdraw: "Taking back a review" }[kind];
    return createChoiceNotice([`${subject} in `, recordingLink, ` was not saved. ${problem}`], [uuid], outbox, [
      "Drop it",
      "Try again",
    ]);
  }
  /** @type {BoxFields} */
  const localVersion = Object.assign(
    { ...theirs, deleted: false },
    ...messages.map((edit) => "values" in edit && edit.values),
  );
  const versions = ` while you edited it. Theirs: ${formatBox(theirs, labels)}. Yours: ${formatBox(localVersion, labels)}.`;
  const text = [createEditorName(theirs), " changed a box in ", recordingLink, versions];
  return createChoiceNotice(text, [uuid], outbox, ["Keep theirs", "Use mine"]);
}

/**
 * The edit may come from another recording's page, so the name is fetched. A placeholder stays if that fails.
 * @param {number} recordingId
 * @param {StoredBox} [box]
 */
function createRecordingLink(recordingId, box) {
  const query = box ? `?start_s=${Math.max(0, box.start_s - (box.end_s - box.start_s))}` : "";
  const link = createElement(
    "a",
    { href: `/recordings/${recordingId}${query}`, target: "_blank" },
    `recording ${recordingId}`,
  );
  api("GET", `/recordings/${recordingId}`).then(
    ({ name }) => (link.textContent = name),
    () => {},
  );
  return link;
}

/**
 * Return a text node that names the author of this version of `box`, once that is fetched.
 * @param {StoredBox} box
 */
function createEditorName(box) {
  const node = new Text("Someone else");
  api("GET", `/annotations/${box.id}/history`).then(
    (/** @type {{ items: { author: string, after: object }[] }} */ { items }) => {
      const versions = items.filter(({ after }) => !("present" in after));
      node.data = (versions[box.version - 1] ?? versions.at(-1)).author;
    },
    () => {},
  );
  return node;
}

/** @type {(text: (string | Node)[], uuids: string[], outbox: Outbox, buttonTexts: [drop: string, resend: string]) => HTMLElement} */
function createChoiceNotice(text, uuids, outbox, buttonTexts) {
  const buttons = buttonTexts.map((name, index) => {
    const onclick = () => {
      for (const uuid of uuids) outbox.resolveRejected(uuid, { resend: index === 1 });
    };
    return createElement("button", { type: "button", onclick }, name);
  });
  return createElement(
    "div",
    { className: "notice warning", role: "alert" },
    createElement("span", {}, ...text),
    ...buttons,
  );
}

/** @type {(box: BoxFields, labels: Labels) => string} */
function formatBox(box, labels) {
  if (box.deleted) return "deleted";
  const band = box.high_hz !== null && `${formatFrequency(box.low_hz ?? 0)} to ${formatFrequency(box.high_hz)}`;
  const span = `${formatTime(box.start_s)} to ${formatTime(box.end_s)}`;
  const attributes = [
    labels.getAppearance(box.label_id).name,
    !box.sure && "unsure",
    box.call_type,
    span,
    band,
    box.note && `“${box.note}”`,
  ];
  return attributes.filter(Boolean).join(", ");
}
