import pytest

from callbox.learning.embedders.birdnet.install import ensure_installed
from callbox.learning.embedders.birdnet.release import LABELS, MODEL
from callbox.learning.embedders.birdnet.sources import read_published_files
from callbox.learning.embedders.loader import load_embedder


@pytest.fixture(scope="session")
def published(birdnet_path):
    """The bytes of the model and of its labels."""
    files = read_published_files(birdnet_path)
    return files[MODEL], files[LABELS]


@pytest.fixture(scope="session")
def models_dir(birdnet_path, tmp_path_factory):
    directory = tmp_path_factory.mktemp("data") / "models"
    ensure_installed(directory, source=birdnet_path)
    return directory


@pytest.fixture(scope="session")
def birdnet(models_dir):
    return load_embedder("birdnet", models_dir=models_dir, birdnet_path=None, threads=2)


@pytest.fixture(scope="session")
def spectral(tmp_path_factory):
    return load_embedder("spectral", models_dir=tmp_path_factory.mktemp("none"), birdnet_path=None, threads=2)
