"""Remove the entries of purged recordings and projects from this host's disk caches."""

import shutil
from typing import cast

from sqlalchemy import select

from callbox.audio.io.disk_cache import list_cache_entries
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.features.search.tables import SearchExample
from callbox.learning.embedders.catalogue import DIMENSIONS, EmbedderName
from callbox.storage.backend import Backend
from callbox.storage.embedding_cache import erase_cached_parts, list_cached_parts


def purge_orphaned_caches(backend: Backend) -> None:
    """Compare the caches with the database, so that it works on any host and after any downtime."""
    cache_directory = backend.settings.cache_dir
    # Listed before the query, so that an entry added in between is not treated as orphaned.
    entries = [entry for directory in cache_directory.glob("*") for entry in list_cache_entries(directory)]
    project_directories = list(cache_directory.glob("pools/*"))
    pool_parts = {directory: list_cached_parts(directory) for directory in cache_directory.glob("pools/*/*")}
    with backend.read() as session:
        recording_ids = set(map(str, session.scalars(select(Recording.id))))
        project_ids = set(map(str, session.scalars(select(Project.id))))
        source_ids = recording_ids.union(session.scalars(select(SearchExample.blob)))
    for entry in entries:
        if entry.source_id not in source_ids:
            entry.remove()
    for directory, parts in pool_parts.items():
        if erased_parts := parts - recording_ids:
            # The directory is named after `Project.space`.
            embedder = cast(EmbedderName, directory.name.rsplit("_", 4)[0])
            erase_cached_parts(directory, erased_parts, dimensions=DIMENSIONS[embedder])
    for directory in project_directories:
        if directory.name not in project_ids:
            # Windows cannot delete a file that a worker has mapped. The next purge retries.
            shutil.rmtree(directory, ignore_errors=True)
