import io
from typing import BinaryIO, Self


class DecoderHandle:
    """A file wrapper for C decoders: no method raises, and there is no file name to infer a format from.

    A decoder would treat a disk or database error as end of file, so `__exit__` raises it instead.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.tell = file, file.tell
        self._error: Exception | None = None
        self.size = file.seek(0, io.SEEK_END)
        file.seek(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._error:
            raise self._error

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._error else self._file.read(size)
        except Exception as error:  # noqa: BLE001 (raised later)
            self._error = error
            return b""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self.tell(), self.size)[whence]
        return self._file.seek(min(target, self.size)) if target >= 0 else -1
