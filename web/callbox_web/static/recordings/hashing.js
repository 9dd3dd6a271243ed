// The Web Crypto SHA-256 cannot stream, and is unavailable over plain HTTP, which field stations use.
import { sha256 } from "../vendor/noble-hashes/sha2.js";

const FINGERPRINT_EDGE_BYTES = 2 ** 16;
const READ_CHUNK_BYTES = 2 ** 22;

/**
 * Hash the size and the first and last `FINGERPRINT_EDGE_BYTES` of `file`, as the server does.
 * @param {Blob} file
 */
export function computeFingerprint(file) {
  return computeSha256(
    new Blob([String(file.size), file.slice(0, FINGERPRINT_EDGE_BYTES), file.slice(-FINGERPRINT_EDGE_BYTES)]),
  );
}

/** @param {Blob} file */
export async function computeSha256(file) {
  const hash = sha256.create();
  for (let offset = 0; offset < file.size; offset += READ_CHUNK_BYTES) {
    hash.update(new Uint8Array(await file.slice(offset, offset + READ_CHUNK_BYTES).arrayBuffer()));
  }
  return Array.from(hash.digest(), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
