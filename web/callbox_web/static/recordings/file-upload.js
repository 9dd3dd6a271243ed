// Uploads one file: skipped if it is a duplicate, in one request up to `CHUNK_BYTES`, else in resumable chunks.

import { ApiError, api } from "../shared/api.js";
import { sleep } from "../shared/sleep.js";
import { computeFingerprint, computeSha256 } from "./hashing.js";

const CHUNK_BYTES = 8 * 2 ** 20;
const MAX_ATTEMPTS = 12;
const MAX_BACKOFF_MS = 30_000;

/**
 * @typedef {{id: number, name: string, status: string, problem: string | null, duration_s: number | null,
 *   duplicate?: boolean}} UploadResult
 * @typedef {{onProgress: (sentBytes: number) => void, onRetry: () => void, signal: AbortSignal}} UploadOptions
 */

/**
 * @param {string} projectId
 * @param {import("./file-selection.js").SelectedFile} selectedFile
 * @param {UploadOptions} options
 * @returns {Promise<UploadResult>}
 */
export async function uploadFile(projectId, { file, name }, options) {
  const { signal } = options;
  const createRawOptions = (/** @type {BodyInit} */ body) => ({ signal, body });
  const projectPath = `/projects/${projectId}`;
  const fingerprint = await computeFingerprint(file);
  for (let attempt = 1; ; attempt++) {
    try {
      const candidates = await api(
        "POST",
        `${projectPath}/recordings/known`,
        { fingerprints: [fingerprint] },
        { signal },
      );
      const hash = candidates.items.length ? await computeSha256(file) : null;
      const duplicate = candidates.items.find((/** @type {{sha256: string}} */ candidate) => candidate.sha256 === hash);
      if (duplicate) return { ...duplicate, duplicate: true };

      if (file.size <= CHUNK_BYTES) {
        const form = new FormData();
        form.set("name", name);
        form.set("file", file);
        return await api("POST", `${projectPath}/recordings`, undefined, createRawOptions(form));
      }
      const metadata = { name, size: file.size, fingerprint, modified: String(file.lastModified) };
      let { id, received } = await api("POST", `${projectPath}/uploads`, metadata, { signal });
      while (received < file.size) {
        options.onProgress(received);
        const chunk = file.slice(received, received + CHUNK_BYTES, "application/octet-stream");
        ({ received } = await api("PATCH", `/uploads/${id}?offset=${received}`, undefined, createRawOptions(chunk)));
        attempt = 1;
      }
      return await api("POST", `/uploads/${id}/finish`, undefined, { signal });
    } catch (error) {
      if (attempt >= MAX_ATTEMPTS || !isTransientError(error)) throw error;
      // `fetch` reports a removed SD card as a network error. In that case this read throws, which ends the retries.
      await file.slice(0, 1).arrayBuffer();
      options.onRetry();
      await sleep(Math.min(250 * 2 ** attempt, MAX_BACKOFF_MS), signal);
    }
  }
}

/** @param {unknown} error */
export function isTransientError(error) {
  return error instanceof TypeError || (error instanceof ApiError && [409, 502, 503, 504].includes(error.status));
}
