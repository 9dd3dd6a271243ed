from datetime import datetime

from sqlalchemy import JSON, ForeignKey, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from callbox.learning.embedders.catalogue import EmbedderName
from callbox.learning.windows import WindowGrid
from callbox.storage.schema import Base, BlobKey, get_utc_now


class Detection(Base):
    """A row of an imported table. It stores a species, not a label: a model reports hundreds that are not needed."""

    __tablename__ = "detections"
    __table_args__ = (Index(None, "recording_id", "start_s"), Index(None, "project_id", "species", "common_name"))

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    recording_id: Mapped[int] = mapped_column(ForeignKey("recordings.id", ondelete="CASCADE"))
    # The import's batch. The row is active unless that batch is undone.
    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id"), index=True)
    channel: Mapped[int]
    start_s: Mapped[float]
    end_s: Mapped[float]
    # As the model wrote them: the scientific name where it gave two.
    species: Mapped[str]
    common_name: Mapped[str]
    score: Mapped[float]


class Detector(Base):
    """A source of detections: one model version or, if `model_id` is None, all of a project's imported results."""

    __tablename__ = "detectors"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    model_id: Mapped[int | None] = mapped_column(ForeignKey("model_versions.id"), unique=True)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)

    # The model's embedding settings. The project's may change later.
    embedder: Mapped[EmbedderName] = mapped_column(Text)
    window_s: Mapped[float]
    hop_s: Mapped[float]
    speed: Mapped[float]
    channel: Mapped[int]

    # Set once, by its first run: the labels that the model scores, and its weights for them.
    label_ids: Mapped[list[int]] = mapped_column(default=list)
    weights_blob: Mapped[BlobKey | None]
    onnx_blob: Mapped[BlobKey | None]

    @property
    def grid(self) -> WindowGrid:
        return WindowGrid(self.window_s, self.hop_s, self.speed, self.channel)


class AnalysedRecording(Base):
    """A detector has analysed this recording, so having no detection there is a result."""

    __tablename__ = "analysed_recordings"
    __table_args__ = (Index(None, "detector_id", "part"),)

    detector_id: Mapped[int] = mapped_column(ForeignKey("detectors.id"), primary_key=True)
    recording_id: Mapped[int] = mapped_column(
        ForeignKey("recordings.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    # The part of a run that holds its detections, or the batch id of an import.
    part: Mapped[int] = mapped_column(primary_key=True)


class DetectionChunk(Base):
    """One label's detections in one part of a run, as an array: a season has millions."""

    __tablename__ = "found_detections"

    detector_id: Mapped[int] = mapped_column(ForeignKey("detectors.id"), primary_key=True)
    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"), primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    detections: Mapped[bytes]


class ValidationSample(Base):
    """Detections of one label, drawn for validation. The newest sample of a detector and label applies."""

    __tablename__ = "validation_samples"
    __table_args__ = (Index(None, "detector_id", "label_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    detector_id: Mapped[int] = mapped_column(ForeignKey("detectors.id"))
    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"))
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    seed: Mapped[int]
    # The parts that it was drawn from.
    parts: Mapped[list[int]]
    # The label and its aliases at sampling time, and the imported species mapped to them.
    label_ids: Mapped[list[int]]
    species: Mapped[list[str]]
    # Each stratum's lowest score and its number of detections.
    edges: Mapped[list[float]] = mapped_column(JSON)
    sizes: Mapped[list[int]]
    # The count of ineligible detections: those in the training data, and those that are not playable.
    left_out: Mapped[int]
    # A shuffled reserve of detections, and the indices into it of those drawn, in draw order.
    reserve: Mapped[bytes]
    drawn: Mapped[list[int]]


class Threshold(Base):
    """The minimum score for a label's detections, with the evidence at the time of saving. The newest applies."""

    __tablename__ = "thresholds"

    id: Mapped[int] = mapped_column(primary_key=True)
    sample_id: Mapped[int] = mapped_column(ForeignKey("validation_samples.id"), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    score: Mapped[float]
    wanted: Mapped[float]
    precision: Mapped[float | None]
    low: Mapped[float]
    high: Mapped[float]
    answered: Mapped[int]
    intercept: Mapped[float | None]
    slope: Mapped[float | None]
    # The answered detections at or above `score`, and one int8 clip state for each.
    clips: Mapped[bytes]
    verdicts: Mapped[bytes]
