"""Load an embedder by name, importing only that one."""

from pathlib import Path

from callbox.learning.embedders.birdnet.install import ensure_installed
from callbox.learning.embedders.birdnet.release import URL
from callbox.learning.embedders.catalogue import EmbedderName
from callbox.learning.embedders.embedder import Embedder


def load_embedder(
    name: EmbedderName,
    *,
    models_dir: Path,
    birdnet_path: Path | None,
    threads: int,
    provider: str = "CPUExecutionProvider",
    birdnet_url: str = URL,
) -> Embedder:
    """Return the embedder `name`, installing BirdNET on first use. On failure, raise `ModelUnavailableError`."""
    if name == "spectral":
        from callbox.learning.embedders.spectral import SpectralEmbedder

        return SpectralEmbedder(threads=threads)

    from callbox.learning.embedders.birdnet.embedder import BirdNetEmbedder

    ensure_installed(models_dir, source=birdnet_path, url=birdnet_url)
    return BirdNetEmbedder(models_dir, threads=threads, provider=provider)
