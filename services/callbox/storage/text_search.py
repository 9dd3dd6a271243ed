"""Case-insensitive substring search that gives the same rows on SQLite and on Postgres in any locale."""

import re
import unicodedata

from sqlalchemy import ColumnElement, SQLColumnExpression


def contains_text(column: SQLColumnExpression[str], text: str) -> ColumnElement[bool]:
    """Return the condition that `column` contains `text`, ignoring case and Unicode normalization form."""
    if text.isascii():
        return column.icontains(text, autoescape=True)
    # SQLite, and Postgres in the C locale, fold the case of ASCII letters only.
    return column.regexp_match("".join(map(_build_character_pattern, unicodedata.normalize("NFC", text))))


def _build_character_pattern(character: str) -> str:
    upper = character.upper()
    cases = {character, upper, character.lower(), upper.lower(), f"a{upper}".lower()[1:]}  # The last is final sigma.
    # File names from macOS are often decomposed.
    variants = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(map(re.escape, sorted(variants)))})"
