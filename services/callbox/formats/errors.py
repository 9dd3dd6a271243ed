"""The error type of this package."""


class FormatError(ValueError):
    """A file, or one line of it, cannot be read. `str()` is a plain reason that starts with the line, if known."""

    def __init__(self, reason: str, *, line: int | None = None) -> None:
        super().__init__(reason if line is None else f"Line {line}: {reason}")
        self.reason = reason
        self.line = line


def quote_value(value: str) -> str:
    """Return `value` in quotation marks, truncated to 80 characters."""
    return f"“{value if len(value) <= 80 else value[:79] + '…'}”"
