/**
 * A typed event emitter. `destroy` aborts `signal`, which removes every listener of the component.
 * @template Events
 */
export class Emitter {
  #target = new EventTarget();
  #abortController = new AbortController();
  signal = this.#abortController.signal;

  /**
   * @template {keyof Events & string} Name
   * @param {Name} name
   * @param {(detail: Events[Name]) => void} listener
   * @returns {() => void} A function that unsubscribes.
   */
  on(name, listener) {
    const handleEvent = (/** @type {Event} */ event) => listener(/** @type {CustomEvent} */ (event).detail);
    this.#target.addEventListener(name, handleEvent, { signal: this.signal });
    return () => this.#target.removeEventListener(name, handleEvent);
  }

  /**
   * @template {keyof Events & string} Name
   * @param {Name} name
   * @param {Events[Name]} detail
   */
  emit(name, detail) {
    this.#target.dispatchEvent(new CustomEvent(name, { detail }));
  }

  destroy() {
    this.#abortController.abort();
  }
}
