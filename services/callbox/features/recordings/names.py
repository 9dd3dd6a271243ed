"""Normalize and validate recording names."""

import unicodedata

from callbox.errors import InvalidError

MAX_NAME_LENGTH = 1000


def normalize_recording_name(raw_name: str) -> str:
    """Normalize a path from any system to `/` separators. The result is for display, and is never opened."""
    text = "".join(character for character in raw_name if unicodedata.category(character) not in ("Cc", "Cs"))
    parts = [part for part in text.replace("\\", "/").split("/") if part.strip() not in ("", ".", "..")]
    return unicodedata.normalize("NFC", "/".join(parts)) or "unnamed"


def validate_recording_name(raw_name: str) -> str:
    if len(raw_name) > MAX_NAME_LENGTH:
        raise InvalidError(
            f"A file's name, with its folders, can be {MAX_NAME_LENGTH:,} characters at most, "
            f"but this one has {len(raw_name):,}.",
            code="name-too-long",
        )
    return normalize_recording_name(raw_name)
