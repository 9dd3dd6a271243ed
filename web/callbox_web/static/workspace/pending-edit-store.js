// Persists unsent edits in local storage until the server has them. Each open page has its own entry.
/** @import { OutboxMessage } from "./types.js" */

// An open page rewrites its entry more often than this, even in a background tab, whose timers fire once a minute.
const ABANDONED_AFTER_MS = 90_000;

/** @typedef {{ waiting: OutboxMessage[], held: OutboxMessage[] }} PendingEdits */

export class PendingEditStore {
  /** Whether the page has been left, so that another may claim its edits immediately. Stored by the next `save`. */
  isLeft = false;
  #keyPrefix;
  #storageKey;
  #hasEntry = false;

  /**
   * @param {string} owner
   * @param {string} pageId
   */
  constructor(owner, pageId) {
    this.#keyPrefix = `callbox.outbox.${owner}.`;
    this.#storageKey = this.#keyPrefix + pageId;
  }

  /** Whether another page has claimed these edits while this one was suspended or in the back/forward cache. */
  get wasClaimed() {
    return this.#hasEntry && localStorage.getItem(this.#storageKey) === null;
  }

  /** @param {PendingEdits} edits */
  save({ waiting, held }) {
    this.#hasEntry = waiting.length + held.length > 0;
    try {
      if (!this.#hasEntry) localStorage.removeItem(this.#storageKey);
      else
        localStorage.setItem(this.#storageKey, JSON.stringify({ waiting, held, at: Date.now(), isLeft: this.isLeft }));
    } catch {
      // The quota is exceeded. The edits are still sent, and leaving the page still warns.
      this.#hasEntry = false;
      localStorage.removeItem(this.#storageKey);
    }
  }

  /** @returns {PendingEdits[]} The edits of closed or crashed pages, oldest first. Their entries are removed. */
  claimAbandoned() {
    const entries = Object.keys(localStorage)
      .filter((key) => key.startsWith(this.#keyPrefix) && key !== this.#storageKey)
      .map((key) => ({ key, ...JSON.parse(localStorage.getItem(key) ?? "{}") }))
      .filter(({ at, isLeft }) => isLeft || Date.now() - at > ABANDONED_AFTER_MS);
    for (const { key } of entries) localStorage.removeItem(key);
    return entries.sort((first, second) => first.at - second.at);
  }
}
