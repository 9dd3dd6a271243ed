"""Normalize label names, for storage and for comparison."""

import unicodedata

# Invisible characters that pasting brings along. Joiners stay: some scripts spell with them.
_INVISIBLE = dict.fromkeys([*range(0x09), *range(0x0E, 0x1C), 0x7F, 0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])


def clean_label(name: str) -> str:
    """Return `name` as it is stored: NFC-normalized, trimmed, with single spaces. The result may be empty."""
    return unicodedata.normalize("NFC", " ".join(name.translate(_INVISIBLE).split()))


def make_label_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, spacing or Unicode form."""
    folded = unicodedata.normalize("NFKC", clean_label(name)).casefold()
    return " ".join(unicodedata.normalize("NFKC", folded).replace("’", "'").split())
