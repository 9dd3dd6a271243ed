"""Detect settings that name another blob store than the one that holds the database's blobs."""

from callbox.storage.backend import Backend
from callbox.storage.blob_gc import build_reference_queries
from callbox.storage.blobs import DatabaseBlobStore, DirectoryBlobStore
from callbox.storage.migrate import is_schema_current

_SAMPLED_KEYS_PER_COLUMN = 10


class BlobStoreChangedError(Exception):
    pass


def check_blob_store(backend: Backend) -> None:
    """Raise `BlobStoreChangedError` if a sample of the referenced blobs is elsewhere. Single lost blobs pass."""
    with backend.read() as session:
        if not is_schema_current(session.connection()):
            return
        queries = [query.limit(_SAMPLED_KEYS_PER_COLUMN) for _, query in build_reference_queries()]
        keys = {key for query in queries for key in session.scalars(query)}
    found_count = sum(map(backend.blobs.has, keys))
    if found_count == len(keys):
        return
    in_database, directory = backend.settings.blobs_in_database, backend.blob_directory
    other_store = DirectoryBlobStore(directory) if in_database else DatabaseBlobStore(backend.database)
    if sum(map(other_store.has, keys)) > found_count:
        configured, actual = ("database", "folder") if in_database else ("folder", "database")
        raise BlobStoreChangedError(
            f"CALLBOX_BLOBS is {configured!r}, but this installation's audio and vectors are in the {actual!r} store. "
            f"Set CALLBOX_BLOBS={actual}. To change stores, back up with that setting and restore into an empty "
            "installation."
        )
    if not in_database and not directory.is_dir():
        raise BlobStoreChangedError(
            f"The directory of this installation's audio and vectors, {directory}, does not exist. Check "
            "CALLBOX_DATA_DIR, and that its disk is mounted. If the files are lost, create the directory to start "
            "without them."
        )
