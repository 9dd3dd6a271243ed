"""A project's current map model versions, and the job kinds that train and apply them."""

from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy.orm import Session

from callbox.features.maps.tables import MapState
from callbox.features.projects.tables import ModelVersion, Project
from callbox.jobs.queue import JobKind, Priority
from callbox.learning.maps.levels import FrequencyScale
from callbox.learning.maps.model import MapModel
from callbox.storage.blobs import BlobStore

PRETRAIN = JobKind("maps.pretrain", "learn", Priority.INTERACTIVE)
TRAIN = JobKind("maps.train", "learn", Priority.INTERACTIVE)
COMPUTE_PROJECT_MAP = JobKind("maps.place", "learn", Priority.INTERACTIVE)


@dataclass(frozen=True)
class MapVersions:
    pretrained: ModelVersion
    # Equals `pretrained` until a fine-tuned version exists: without labels, both are the plain VAE.
    latest: ModelVersion

    @property
    def key(self) -> str:
        return f"{self.pretrained.id}-{self.latest.id}"

    @property
    def is_finetuned(self) -> bool:
        return self.latest.id != self.pretrained.id

    @property
    def scale(self) -> FrequencyScale:
        return FrequencyScale(self.pretrained.parameters["low_hz"], self.pretrained.parameters["high_hz"])


def get_current_versions(session: Session, project: Project) -> MapVersions | None:
    state = session.get(MapState, project.id)
    if state is None:
        return None
    pretrained = session.get_one(ModelVersion, state.pretrained_id)
    return MapVersions(pretrained, session.get_one(ModelVersion, state.finetuned_id or state.pretrained_id))


def load_model(blobs: BlobStore, version: ModelVersion) -> MapModel:
    return _load_cached_model(blobs, version.weights_blob)


@lru_cache(maxsize=16)
def _load_cached_model(blobs: BlobStore, key: str) -> MapModel:
    return MapModel.from_bytes(blobs.read(key))
