"""The job that scans a registered directory."""

from callbox.features.recordings.ingest.directories.scanner import DirectoryScanner
from callbox.jobs.leases import JobContext


def scan_directory(context: JobContext, *, folder_id: int) -> None:
    DirectoryScanner(context, folder_id).run()
