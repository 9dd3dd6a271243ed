"""Run by Alembic, on the connection that `callbox.storage.migrate` hands over."""

from typing import Literal

from alembic import context

from callbox.features.registry import import_tables
from callbox.storage.schema import Base, BlobKeyType, UtcDateTime


def _render_type(kind: str, item: object, _: object) -> str | Literal[False]:
    """Write plain column types, so that an old migration never depends on today's code."""
    plain_types: dict[type, str] = {UtcDateTime: "sa.DateTime()", BlobKeyType: "sa.Text()"}
    return plain_types.get(type(item), False) if kind == "type" else False


import_tables()
context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    render_item=_render_type,
)
context.run_migrations()
