"""One process's connections to the database, the blob store, the audio cache and the broker."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from callbox.audio.io.working_copies import WorkingCopies
from callbox.jobs.notifier import WorkerNotifier, get_queues_to_notify
from callbox.settings import Settings
from callbox.storage.blobs import BlobStore, DatabaseBlobStore, DirectoryBlobStore
from callbox.storage.database import Database
from callbox.storage.idempotency import mark_current_request_committed, record_current_request


class Backend:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.database = Database(settings.database)
        self.read = self.database.read
        self.blob_directory = settings.data_dir / "blobs"
        self.blobs: BlobStore = (
            DatabaseBlobStore(self.database) if settings.blobs_in_database else DirectoryBlobStore(self.blob_directory)
        )
        self.copies = WorkingCopies(settings.cache_dir / "audio", int(settings.audio_cache_gb * 1e9))
        self.notifier = WorkerNotifier(settings.broker)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Run one transaction, then notify the workers of the jobs that it scheduled."""
        with self.database.write() as session:
            record_current_request(session)
            yield session
        mark_current_request_committed()
        self.notifier.notify_workers(get_queues_to_notify(session))

    def close(self) -> None:
        self.notifier.close()
        self.database.engine.dispose()
