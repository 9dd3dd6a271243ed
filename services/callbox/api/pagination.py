"""Cursor pagination."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pydantic import BaseModel, Field

MAX_PAGE_SIZE = 10_000


class _HasId(Protocol):
    @property
    def id(self) -> int: ...


Item = TypeVar("Item")
Identified = TypeVar("Identified", bound=_HasId)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(default=None, description="Pass as `cursor` for the next page; null on the last")


@dataclass(frozen=True)
class Paging:
    """Keyset pagination by id. Fetch `limit + 1` rows: the extra one only shows that another page follows."""

    after_id: int = 0
    limit: int = 1000

    def build_page(self, items: Sequence[Identified]) -> "Page[Identified]":
        page_items = list(items[: self.limit])
        return Page(items=page_items, next=str(page_items[-1].id) if len(items) > self.limit else None)
