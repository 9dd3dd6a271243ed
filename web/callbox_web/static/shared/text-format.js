// Formats numbers and errors for display.

/** @param {number} count */
export const formatNumber = (count) => count.toLocaleString("en");

/** @type {(count: number, singular: string, plural?: string) => string} */
export const formatCount = (count, singular, plural = `${singular}s`) =>
  `${formatNumber(count)} ${count === 1 ? singular : plural}`;

/** @param {unknown} error A TypeError is what `fetch` rejects with when it gets no response. */
export function getErrorMessage(error) {
  return error instanceof TypeError ? "The server cannot be reached." : /** @type {Error} */ (error).message;
}
