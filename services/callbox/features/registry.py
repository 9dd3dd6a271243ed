"""The modules that define tables and REST routes, relative to this package, lowest feature first."""

from importlib import import_module
from types import ModuleType

TABLE_MODULES = (
    "accounts.tables",
    "projects.tables",
    "labels.tables",
    "recordings.tables",
    "speech.tables",
    "embeddings.tables",
    "aggregates.tables",
    "annotations.tables",
    "detections.tables",
    "search.tables",
    "queue.tables",
    "maps.tables",
    "proposals.tables",
    "exchange.imports.tables",
    "teams.guide.tables",
    "snapshots.tables",
)
ROUTE_MODULES = (
    "accounts.routes",
    "projects.routes",
    "projects.birdnet.routes",
    "projects.members.routes",
    "labels.routes",
    "recordings.routes",
    "recordings.sites.routes",
    "recordings.ingest.directories.routes",
    "recordings.ingest.grants.routes",
    "recordings.ingest.uploads.routes",
    "speech.routes",
    "media.routes",
    "embeddings.routes",
    "annotations.routes",
    "annotations.label_usage.routes",
    "detections.routes",
    "detections.imported.routes",
    "validation.routes",
    "search.routes",
    "reports.routes",
    "queue.routes",
    "queue.learning.routes",
    "maps.routes",
    "proposals.routes",
    "exchange.exports.routes",
    "exchange.imports.routes",
    "adjudication.routes",
    "teams.assignments.routes",
    "teams.audit_log.routes",
    "teams.guide.routes",
    "snapshots.routes",
    "trash.routes",
    "operations.routes",
)


def import_tables() -> None:
    """Add every table to `Base.metadata`."""
    for name in ("callbox.storage.tables", "callbox.jobs.tables", *(f".{name}" for name in TABLE_MODULES)):
        import_module(name, __package__)


def import_routes() -> list[ModuleType]:
    """Return the modules that have a REST `router`."""
    return [import_module(f".{name}", __package__) for name in ROUTE_MODULES]
