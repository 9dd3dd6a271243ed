// Converts dropped or selected files to a list of recordings to upload.

/** @typedef {{file: File, name: string}} SelectedFile `name` is a relative path, with its directories. */
/**
 * @typedef {object} UploadRules
 * @property {string[]} suffixes
 * @property {string[]} systemFolders
 * @property {Record<string, string>} unsupportedSuffixes The skip reason of each.
 * @property {Record<string, string>} skipMessages By skip reason.
 */

/**
 * @param {DataTransfer} transfer
 * @returns {Promise<SelectedFile[]>}
 */
export async function listDroppedFiles(transfer) {
  // `transfer.items` is valid only until the first await.
  const items = [...transfer.items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  /** @type {SelectedFile[]} */
  const selectedFiles = [];
  for (const { entry, file } of items) {
    if (entry) await collectFiles(entry, selectedFiles);
    else if (file) selectedFiles.push({ file, name: file.name });
  }
  return selectedFiles;
}

/**
 * @param {Iterable<File>} files
 * @returns {SelectedFile[]}
 */
export function listInputFiles(files) {
  return Array.from(files, (file) => ({ file, name: file.webkitRelativePath || file.name }));
}

/**
 * Separate recordings from non-audio, hidden and system files, by the server's `rules`.
 * @param {SelectedFile[]} selectedFiles
 * @param {UploadRules} rules
 */
export function partitionFiles(selectedFiles, rules) {
  /** @type {SelectedFile[]} */
  const recordings = [];
  /** @type {{name: string, reason: string}[]} */
  const skipped = [];
  for (const entry of selectedFiles.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const reason = getSkipReason(entry.name, rules);
    if (reason) skipped.push({ name: entry.name, reason });
    else recordings.push(entry);
  }
  return { recordings, skipped };
}

/**
 * @param {string} name
 * @param {UploadRules} rules
 * @returns {string | null} A key of `skipMessages`, or null for a recording.
 */
function getSkipReason(name, { suffixes, systemFolders, unsupportedSuffixes }) {
  const pathSegments = name.toLowerCase().split("/");
  const isHidden = (/** @type {string} */ segment) => segment.startsWith(".") || systemFolders.includes(segment);
  // The user selected the top-level directory, so its name is not checked.
  if (pathSegments.slice(pathSegments.length > 1 ? 1 : 0).some(isHidden)) return "hidden";
  const suffix = name.toLowerCase().match(/\.[^./]*$/)?.[0] ?? "";
  return suffixes.includes(suffix) ? null : (unsupportedSuffixes[suffix] ?? "not_audio");
}

/**
 * @param {FileSystemEntry} entry
 * @param {SelectedFile[]} selectedFiles
 */
async function collectFiles(entry, selectedFiles) {
  if (entry.isFile) {
    const file = await new Promise((...callbacks) => /** @type {FileSystemFileEntry} */ (entry).file(...callbacks));
    selectedFiles.push({ file, name: entry.fullPath.slice(1) });
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  for (;;) {
    // `readEntries` returns at most 100 entries per call.
    /** @type {FileSystemEntry[]} */
    const children = await new Promise((...callbacks) => reader.readEntries(...callbacks));
    if (!children.length) return;
    for (const child of children) {
      // A hidden entry can be unreadable, and only its name is needed.
      if (child.name.startsWith("."))
        selectedFiles.push({ file: new File([], child.name), name: child.fullPath.slice(1) });
      else await collectFiles(child, selectedFiles);
    }
  }
}
