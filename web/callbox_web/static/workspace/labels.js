/** @import { Label } from "./types.js" */
import { api } from "../shared/api.js";
import { Emitter } from "../shared/emitter.js";
import { notify } from "../shared/notices.js";

export const UNLABELLED = { name: "No label", colour: "#d5dade" };

/**
 * Return `text` in lower case, without accents or repeated whitespace.
 * @param {string} text
 */
export const normalizeForSearch = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/\s+/g, " ").trim();

/** @typedef {{ change: null, current: Label | null }} LabelsEvents */

/**
 * A project's labels, and the current label, which new boxes get.
 * @extends {Emitter<LabelsEvents>}
 */
export class Labels extends Emitter {
  /** @type {Label[]} */
  all = [];
  /** @type {Map<number | null, Label>} An alias's id maps to the label that it is merged into. */
  #labelsById = new Map();
  /** @type {number | null} */
  #currentId;
  #projectId;
  #persist;

  /**
   * @param {number} projectId
   * @param {Label[]} all
   * @param {{ persist?: boolean }} options Whether the current label is saved in local storage.
   */
  constructor(projectId, all, { persist = true } = {}) {
    super();
    this.#projectId = projectId;
    this.#persist = persist;
    this.#setLabels(all);
    this.#currentId = JSON.parse(localStorage.getItem(this.#storageKey) ?? String(all[0]?.id ?? null));
  }

  get #storageKey() {
    return `callbox.label.${this.#projectId}`;
  }

  get current() {
    return this.#labelsById.get(this.#currentId) ?? null;
  }

  set current(label) {
    this.selectedId = label?.id ?? null;
  }

  /** The id that new boxes are stored with. After a merge it is an alias of `current`, so a separation restores it. */
  get selectedId() {
    return this.current && this.#currentId;
  }

  set selectedId(id) {
    this.#currentId = id;
    if (this.#persist) localStorage.setItem(this.#storageKey, String(id));
    this.emit("current", this.current);
  }

  /** @param {number} id Returned unchanged unless its label is merged into another. */
  resolveId(id) {
    return this.#labelsById.get(id)?.id ?? id;
  }

  /** @param {number | null} id */
  has(id) {
    return id === null || this.#labelsById.has(id);
  }

  /** @param {number | null} id */
  getAppearance(id) {
    return this.#labelsById.get(id) ?? UNLABELLED;
  }

  /**
   * Return the labels whose names contain every word of `text`: an exact match first, then prefix matches.
   * @param {string} text
   */
  search(text) {
    const query = normalizeForSearch(text);
    const getRank = (/** @type {string} */ name) => (name === query ? 0 : name.startsWith(query) ? 1 : 2);
    return this.all
      .map((label) => ({ label, name: normalizeForSearch(label.name) }))
      .filter(({ name }) => query.split(" ").every((word) => name.includes(word)))
      .sort((first, second) => getRank(first.name) - getRank(second.name))
      .map(({ label }) => label);
  }

  /**
   * @param {string} name
   * @returns {Promise<Label>} The new label, or the existing one with that `name`.
   */
  async create(name) {
    const { items } = await api("POST", `/projects/${this.#projectId}/labels`, { names: [name] });
    await this.reload();
    return items[0];
  }

  async reload() {
    const { items } = await api("GET", `/projects/${this.#projectId}/labels`);
    if (JSON.stringify(items) === JSON.stringify(this.all)) return;
    const previous = this.current;
    this.#setLabels(items);
    if (previous && !this.current) notify(`The label “${previous.name}” was removed. Choose another.`, "warning");
  }

  /** @param {Label[]} all */
  #setLabels(all) {
    this.all = all;
    this.#labelsById = new Map(all.flatMap((label) => [label, ...(label.aliases ?? [])].map(({ id }) => [id, label])));
    this.emit("change", null);
  }
}
