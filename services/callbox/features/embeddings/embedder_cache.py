"""The embedders that a worker process has loaded."""

import threading
from functools import lru_cache
from pathlib import Path

from callbox.features.projects.birdnet import service as birdnet_service
from callbox.jobs.leases import JobContext
from callbox.learning.embedders.birdnet.install import is_installed
from callbox.learning.embedders.birdnet.release import ModelUnavailableError
from callbox.learning.embedders.catalogue import EmbedderName
from callbox.learning.embedders.embedder import Embedder
from callbox.learning.embedders.loader import load_embedder

_load_lock = threading.Lock()


def get_worker_embedder(context: JobContext, name: EmbedderName) -> Embedder:
    settings = context.backend.settings
    if name == "birdnet" and not is_installed(settings.models_dir):
        # Fail fast, so that each queued recording does not retry a download that has just failed.
        with context.backend.read() as session:
            job = birdnet_service.get_install_job(session)
        if job and job.problem:
            raise ModelUnavailableError(job.problem)
    with _load_lock:
        return _load_cached_embedder(
            name,
            settings.models_dir,
            settings.birdnet_path,
            settings.birdnet_url,
            settings.embed_threads,
            settings.onnx_provider,
        )


@lru_cache(maxsize=2)
def _load_cached_embedder(
    name: EmbedderName, models_dir: Path, source: Path | None, url: str, threads: int, provider: str
) -> Embedder:
    return load_embedder(
        name, models_dir=models_dir, birdnet_path=source, birdnet_url=url, threads=threads, provider=provider
    )
