"""Stream vectors to an .npz file, since a large project's do not fit in memory."""

import tempfile
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from callbox.learning.embedders.files import EmbeddedFile

_CHUNK_BYTES = 2**22


def write_archive(target: Path, files: Iterable[EmbeddedFile], *, dimensions: int) -> int:
    """Write `embeddings`, `file` and `start_s`, and return the row count. Without rows, `target` is unchanged."""
    names, starts = [], []
    # Created before the first file is embedded, so that an unwritable directory fails immediately.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".callbox-") as directory:
        vectors, finished = Path(directory, "vectors"), Path(directory, "finished")
        with vectors.open("w+b") as spool:
            for file in files:
                spool.writelines(batch.tobytes() for batch in file.batches)
                names.append(str(file.path))
                starts.append(file.start_s)
            if not names:
                return 0
            rows, text = sum(map(len, starts)), np.dtype((np.str_, max(map(len, names))))
            spool.seek(0)
            with zipfile.ZipFile(finished, "w") as archive:
                chunks = iter(partial(spool.read, _CHUNK_BYTES), b"")
                _write_array(archive, "embeddings", np.dtype(np.float32), (rows, dimensions), chunks)
                repeated = (
                    np.full(len(file_starts), name, text).tobytes()
                    for name, file_starts in zip(names, starts, strict=True)
                )
                _write_array(archive, "file", text, (rows,), repeated)
                _write_array(
                    archive, "start_s", np.dtype(np.float64), (rows,), (file_starts.tobytes() for file_starts in starts)
                )
        finished.replace(target)
    return rows


def _write_array(
    archive: zipfile.ZipFile, name: str, dtype: np.dtype, shape: tuple[int, ...], chunks: Iterable[bytes]
) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, {"descr": dtype.str, "fortran_order": False, "shape": shape})
        member.writelines(chunks)
