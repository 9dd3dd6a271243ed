"""Directory names for BirdNET-Analyzer training. It treats every class that a name omits as absent."""

from collections.abc import Iterable

from callbox.formats.archives import UniqueNames, sanitize_file_name

BACKGROUND = "Background"
MAX_DIRECTORY_NAME_BYTES = 255
# It creates no class for a directory with one of these names.
_NON_EVENTS = ("noise", "other", "background", "silence")


def make_class_names(labels: Iterable[str]) -> list[str]:
    """Return a unique class name per label, without commas (separators) or a leading dash (negation)."""
    names = UniqueNames()
    safe = (sanitize_file_name(" ".join(label.replace(",", " ").split()).lstrip("-. ")) for label in labels)
    return [names.claim_name(f"{name} (label)" if name.lower() in _NON_EVENTS else name) for name in safe]


def format_positive_directory(classes: Iterable[str]) -> str:
    return ",".join(classes)


def format_negative_directory(classes: Iterable[str]) -> str:
    return ",".join(f"-{name}" for name in classes)
