"""The example project: generated soundscapes, the first few annotated from the mixer's ground truth."""

import io

import numpy as np
import soundfile
import typer
from sqlalchemy import delete
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.audio.mixer import TrueBox
from callbox.audio.synthetic import CALL_TYPES, SAMPLE_RATE, synthesize_soundscape
from callbox.cli.models import ensure_birdnet
from callbox.features.accounts.users import add_user, find_user
from callbox.features.annotations.history.service import start_batch
from callbox.features.annotations.reviews import ReviewDraft, add_review
from callbox.features.annotations.service import AnnotationDraft, add_annotations
from callbox.features.annotations.tables import Annotation
from callbox.features.labels.service import Labels, ensure_labels
from callbox.features.projects.members.service import assign_ownerless_projects
from callbox.features.projects.service import create_project, list_projects
from callbox.features.projects.tables import Member, Project
from callbox.features.recordings.ingest.uploads.service import add_recording
from callbox.features.recordings.sites.service import create_site
from callbox.features.recordings.tables import Recording
from callbox.features.teams.guide.service import pin_example
from callbox.learning.embedders.catalogue import EmbedderName
from callbox.storage.backend import Backend

AUTHOR = "Demo generator"
_DURATION_S = 60
_SITES = ("Marsh", "Ridge")
_NAMES = [f"{site}/202605{day}_{hour:02}0000.wav" for day in (14, 15) for hour in (5, 7, 20) for site in _SITES]
_LABELLED_COUNT = 5
_DESCRIPTION = "Generated soundscapes with six invented call types. The generator labelled the first five recordings."
_WITHOUT_BIRDNET = "BirdNET could not be had, so this project uses spectral features."


def prepare_demo(backend: Backend) -> None:
    """Create the project, or resume an interrupted creation. Its author is a member only until it is complete."""
    with backend.read() as session:
        author = find_user(session, name=AUTHOR)
        unfinished = list_projects(session, actor=author.actor) if author else []
    if author and not unfinished:
        return
    actor, project = (author.actor, unfinished[0]) if author else _create_demo_project(backend)

    typer.echo("Generating the example project…")
    boxes = {}
    for seed, name in enumerate(_NAMES):
        mixed, file = synthesize_soundscape(_DURATION_S, np.random.default_rng(seed)), io.BytesIO()
        soundfile.write(file, mixed.samples, SAMPLE_RATE, format="WAV", subtype="PCM_16")
        recording, _ = add_recording(backend, actor=actor, project_id=project.id, name=name, file=file)
        if seed < _LABELLED_COUNT:
            boxes[recording.id] = mixed.boxes
    with backend.write() as session:
        examples: dict[int | None, int] = {}
        for recording_id, true_boxes in boxes.items():
            for annotation in _annotate_recording(session, actor, session.get_one(Recording, recording_id), true_boxes):
                examples.setdefault(annotation.label_id, annotation.id)
        # The call types are synthetic, so the guide shows one example of each.
        for annotation_id in examples.values():
            pin_example(session, actor=actor, annotation_id=annotation_id, caption="")
        session.execute(delete(Member).where(Member.user_id == actor.id))
        assign_ownerless_projects(session)


def _create_demo_project(backend: Backend) -> tuple[Actor, Project]:
    embedder: EmbedderName = "birdnet"
    description = _DESCRIPTION
    try:
        ensure_birdnet(backend.settings)
    except typer.Exit:
        typer.echo(_WITHOUT_BIRDNET)
        embedder, description = "spectral", f"{_DESCRIPTION} {_WITHOUT_BIRDNET}"
    with backend.write() as session:
        actor = add_user(session, name=AUTHOR, password_hash=None).actor
        project = create_project(session, actor=actor, name="Demo", embedder=embedder)
        ensure_labels(session, project, CALL_TYPES)
        project.description, project.share_unscreened = description, True
        for site in _SITES:
            create_site(session, actor=actor, project_id=project.id, name=site, zone="UTC")
    return actor, project


def _annotate_recording(session: Session, actor: Actor, recording: Recording, boxes: list[TrueBox]) -> list[Annotation]:
    project = session.get_one(Project, recording.project_id)
    batch = start_batch(session, actor=actor, project=project, kind="demo", count=len(boxes))
    drafts = [
        AnnotationDraft(box.start_s, box.end_s, box.low_hz, box.high_hz, box.label, origin="import") for box in boxes
    ]
    annotations = add_annotations(session, batch, project, recording, drafts)
    add_review(session, batch, recording, ReviewDraft(0, _DURATION_S, origin="import"), Labels(session, project.id))
    return annotations
