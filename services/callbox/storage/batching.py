from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

# Databases limit the number of parameters in a statement.
IDS_PER_STATEMENT = 10_000


def iter_batches(items: Sequence[Item], size: int = IDS_PER_STATEMENT) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
