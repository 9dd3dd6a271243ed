/** @import { EditMessage, OutboxMessage, StoredBox, StoredReview } from "./types.js" */

import { ApiError, api } from "../shared/api.js";
import { Emitter } from "../shared/emitter.js";
import { sleep } from "../shared/sleep.js";
import { PendingEditStore } from "./pending-edit-store.js";

const EDIT_BATCH_SIZE = 500;
const RETRY_DELAYS_MS = [1000, 2000, 4000];
const TIMEOUT_MS = 30_000;
const HEARTBEAT_INTERVAL_MS = 15_000;

/** `crypto.randomUUID` is missing on plain HTTP, which field stations use. */
export function generateUuid() {
  const hex = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0"));
  return hex.join("").replace(/^(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");
}

/** @typedef {{ change: null, box: StoredBox, review: StoredReview, withdrawn: string }} OutboxEvents */

/**
 * Sends the user's edits in order, and retains them through a network failure, an expired session and a closed tab.
 * Sending is idempotent: a new box or review has a uuid, and an edit has a version.
 * @extends {Emitter<OutboxEvents>}
 */
export class Outbox extends Emitter {
  /** @type {OutboxMessage[]} */
  waiting = [];
  /** @type {OutboxMessage[]} Rejected by the server. They stay until the user resends or discards them. */
  held = [];
  /** @type {"network" | "login" | "server" | "access" | null} */
  blockedBy = null;
  /** The last error message. It is displayed while `blockedBy` is "server". */
  serverErrorMessage = "";
  /** @type {"removed" | "demoted" | null} Why the user may no longer edit in the project. */
  accessLoss = null;
  #store;
  #userId;
  #projectId;
  #isSending = false;
  #failureCount = 0;
  #retryTimer = 0;

  /**
   * Edits are only ever sent as the user who made them, to the project in which they were made.
   * @param {string} owner The user's id, the project's id and its creation time, joined by dots.
   */
  constructor(owner) {
    super();
    this.#store = new PendingEditStore(owner, generateUuid());
    [this.#userId, this.#projectId] = owner.split(".");
    addEventListener("beforeunload", (event) => this.unsentCount && event.preventDefault());
    addEventListener("pagehide", () => {
      this.#store.isLeft = true;
      this.#discardIfClaimed();
      this.#store.save(this);
    });
    addEventListener("pageshow", () => (this.#store.isLeft = false));
    for (const name of ["online", "focus", "pageshow"]) addEventListener(name, () => this.#resume());
    setInterval(() => this.#resume(), HEARTBEAT_INTERVAL_MS);
    this.#resume();
  }

  /** @param {{ id: number }} recording */
  listWaiting({ id }) {
    return this.waiting.filter(({ recording_id }) => recording_id === id);
  }

  get unsentCount() {
    return this.waiting.length + this.held.length;
  }

  /** @param {OutboxMessage[]} messages */
  add(messages) {
    this.#discardIfClaimed();
    this.waiting = [...this.waiting, ...messages];
    this.#emitAndPersist();
    if (!this.blockedBy) this.#sendWaiting();
  }

  /** Resolve once no request is in flight: everything is saved, or saving is blocked. */
  async waitUntilIdle() {
    while (this.#isSending) await sleep(15);
  }

  /**
   * Discard the held messages with `uuid` or, with `resend`, send them again and overwrite any conflicting version.
   * @param {string} uuid
   * @param {{ resend: boolean }} options
   */
  resolveRejected(uuid, { resend }) {
    const messages = this.held.filter((message) => message.uuid === uuid);
    this.held = this.held.filter((message) => message.uuid !== uuid);
    const { theirs } = messages[0];
    for (const message of messages) {
      Object.assign(message, { problem: undefined, theirs: undefined });
      if (theirs && message.kind === "edit") {
        Object.assign(message, { version: theirs.version, values: { deleted: false, ...message.values } });
      }
    }
    this.add(resend ? messages : []);
  }

  /** Update `accessLoss` from the project's member list. */
  async checkAccess() {
    try {
      /** @type {{ items: { user_id: number, role: string }[] }} */
      const { items } = await api("GET", `/projects/${this.#projectId}/members`, undefined, this.#getRequestOptions());
      const member = items.find(({ user_id }) => String(user_id) === this.#userId);
      this.accessLoss = member?.role === "viewer" ? "demoted" : null;
    } catch (error) {
      if (error instanceof ApiError && error.status === 404) this.accessLoss = "removed";
    }
    this.emit("change", null);
  }

  discardWaiting() {
    [this.waiting, this.blockedBy] = [[], null];
    this.#emitAndPersist();
  }

  #getRequestOptions() {
    return { signal: AbortSignal.timeout(TIMEOUT_MS), headers: { "Callbox-User-Id": this.#userId } };
  }

  #emitAndPersist() {
    this.emit("change", null);
    this.#store.save(this);
  }

  #discardIfClaimed() {
    if (!this.#store.wasClaimed) return;
    [this.waiting, this.held, this.blockedBy] = [[], [], null];
    this.#emitAndPersist();
  }

  /** Claim other pages' abandoned edits, refresh this page's timestamp in the store, and retry sending. */
  #resume() {
    this.#discardIfClaimed();
    for (const { waiting, held } of this.#store.claimAbandoned()) {
      [this.waiting, this.held] = [this.waiting.concat(waiting), this.held.concat(held)];
      this.#emitAndPersist();
    }
    this.#store.save(this);
    if (this.waiting.length) this.#sendWaiting();
    else if (this.accessLoss) this.checkAccess();
  }

  async #sendWaiting() {
    if (this.#isSending) return;
    this.#isSending = true;
    clearTimeout(this.#retryTimer);
    try {
      while (this.waiting.length && (await this.#sendNext())) this.#emitAndPersist();
    } finally {
      this.#isSending = false;
      this.#emitAndPersist();
    }
  }

  /** @returns {Promise<boolean>} True if the messages were saved or rejected; false if they must be retried. */
  async #sendNext() {
    const [first] = this.waiting;
    /** @type {OutboxMessage[]} */
    const messages = first.kind === "edit" ? this.#getNextEditBatch() : [first];
    try {
      await this.#deliver(messages);
    } catch (error) {
      const status = error instanceof ApiError ? error.status : 0;
      const isDenied = status === 403 || status === 404;
      if (isDenied) await this.checkAccess();
      if (status < 400 || status >= 500 || [401, 408, 429].includes(status) || (isDenied && this.accessLoss)) {
        this.blockedBy = isDenied ? "access" : status === 401 ? "login" : status ? "server" : "network";
        this.serverErrorMessage = /** @type {Error} */ (error).message;
        this.#retryTimer = setTimeout(
          () => this.#resume(),
          RETRY_DELAYS_MS[this.#failureCount++] ?? RETRY_DELAYS_MS.at(-1),
        );
        return false;
      }
      for (const { uuid } of messages) this.#holdRejected(uuid, { problem: /** @type {ApiError} */ (error).message });
    }
    const sent = new Set(messages);
    this.waiting = this.waiting.filter((message) => !sent.has(message));
    [this.blockedBy, this.accessLoss, this.#failureCount] = [null, null, 0];
    return true;
  }

  /** Return the leading edits that can share a request: all of one recording, and at most one per box. */
  #getNextEditBatch() {
    /** @type {Map<string, EditMessage>} */
    const edits = new Map();
    for (const message of this.waiting.slice(0, EDIT_BATCH_SIZE)) {
      if (message.kind !== "edit" || edits.has(message.uuid)) break;
      if (message.recording_id !== this.waiting[0].recording_id) break;
      edits.set(message.uuid, message);
    }
    return [...edits.values()];
  }

  /** @param {OutboxMessage[]} messages */
  async #deliver(messages) {
    const [first] = messages;
    const { uuid } = first;
    const path = `/recordings/${first.recording_id}`;
    const options = this.#getRequestOptions();
    if (first.kind === "draw") {
      const box = await api("POST", `${path}/annotations`, { ...first.values, uuid }, options);
      // If this is a retry, another user may have changed the box since. Later edits are based on version 1.
      this.#updateWaiting(new Map([[uuid, { id: box.id, version: 1 }]]));
      this.emit("box", box);
    } else if (first.kind === "review") {
      const review = await api("POST", `${path}/reviews`, { ...first.values, uuid }, options);
      this.#updateWaiting(new Map([[uuid, { batch_id: review.batch_id }]]));
      this.emit("review", review);
    } else if (first.kind === "withdraw") {
      await api("POST", `/batches/${first.batch_id}/undo?again=true`, undefined, options);
      this.emit("withdrawn", uuid);
    } else await this.#deliverEdits(path, /** @type {EditMessage[]} */ (messages), options);
  }

  /**
   * @param {string} path
   * @param {EditMessage[]} messages
   * @param {Parameters<typeof api>[3]} options
   */
  async #deliverEdits(path, messages, options) {
    const edits = messages.map(({ id, version, values }) => ({ id, version, ...values }));
    /** @type {{ items: { saved: boolean, annotation: StoredBox }[] }} */
    const { items } = await api("PATCH", `${path}/annotations`, { edits }, options);
    const versions = new Map();
    for (const [index, { saved, annotation }] of items.entries()) {
      const { uuid, values, version = 0 } = messages[index];
      // The retry of an edit whose response was lost conflicts with its own first attempt.
      const alreadySaved = Object.entries(values).every(([name, value]) => Reflect.get(annotation, name) === value);
      if (saved || alreadySaved) versions.set(uuid, { version: saved ? annotation.version : version + 1 });
      else this.#holdRejected(uuid, { problem: "It was changed by someone else in the meantime.", theirs: annotation });
      this.emit("box", annotation);
    }
    this.#updateWaiting(versions);
  }

  /** @param {Map<string, object>} fieldsByUuid Values from a response, to copy to later messages with that uuid. */
  #updateWaiting(fieldsByUuid) {
    for (const message of this.waiting) Object.assign(message, fieldsByUuid.get(message.uuid));
  }

  /**
   * @param {string} uuid
   * @param {{ problem: string, theirs?: StoredBox }} reason
   */
  #holdRejected(uuid, reason) {
    const rejected = this.waiting.filter((message) => message.uuid === uuid);
    this.held = [...this.held, ...rejected.map((message) => ({ ...message, ...reason }))];
    this.waiting = this.waiting.filter((message) => message.uuid !== uuid);
  }
}
