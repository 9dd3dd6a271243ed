"""The original author, origin and time of an annotation, as exports write them."""

from datetime import UTC, datetime
from typing import NamedTuple

from callbox.formats.records import ORIGINAL_AUTHOR, ORIGINAL_ORIGIN, ORIGINAL_TIME, AnnotationRecord

PROVENANCE_COLUMNS = (ORIGINAL_ORIGIN, ORIGINAL_AUTHOR, ORIGINAL_TIME)


class Provenance(NamedTuple):
    origin: str
    author: str
    created_at: str


def get_provenance(annotation: AnnotationRecord) -> Provenance:
    """Return the original origin, author and creation time of `annotation`, which may have been imported."""
    extra = annotation.extra
    return Provenance(
        extra.get(ORIGINAL_ORIGIN, annotation.origin),
        strip_email_domain(extra.get(ORIGINAL_AUTHOR, annotation.author)),
        extra.get(ORIGINAL_TIME) or format_utc(annotation.created_at),
    )


def strip_email_domain(author: str) -> str:
    """Remove the domain from `author`: user names may be e-mail addresses, and exports are shared."""
    return author[:1] + author[1:].partition("@")[0]


def format_utc(time: datetime | None) -> str:
    return "" if time is None else time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
