"""Submit similarity searches to a worker, and return their results."""

import hashlib
from datetime import timedelta
from typing import BinaryIO

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.date_ranges import check_date_range
from callbox.errors import InvalidError, NotFoundError
from callbox.features.annotations.label_sets import load_label_sets
from callbox.features.annotations.tables import Review
from callbox.features.detections.clips import describe_clips
from callbox.features.detections.imported.service import find_species_label
from callbox.features.detections.schemas import MAX_CLIPS, ClipOut
from callbox.features.labels.service import Labels
from callbox.features.projects.access import check_in_project, get_project
from callbox.features.projects.birdnet import service as birdnet_service
from callbox.features.projects.tables import Project
from callbox.features.recordings.bounds import clamp_band, clamp_span
from callbox.features.recordings.service import get_audio_info
from callbox.features.recordings.tables import Recording, Site
from callbox.features.search.schemas import SearchIn, SearchQuery
from callbox.features.search.tables import Search, SearchExample
from callbox.features.speech.access_policy import load_audible_channels
from callbox.jobs.pending import PendingError
from callbox.jobs.queue import JobKind, Priority
from callbox.learning.detection.merging import build_detections, from_spans
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now

SEARCH = JobKind("detections.search", "learn", Priority.INTERACTIVE)
MAX_EXAMPLE_BYTES = 50 * 1024**2
# Results that are not fetched within this time are stale.
_RESULT_TTL = timedelta(minutes=15)


def search_clips(backend: Backend, *, actor: Actor, project_id: int, request: SearchIn) -> list[ClipOut]:
    """Return the windows that match `request`, best first. Raise `PendingError` until a worker has ranked them."""
    digest = hashlib.sha256(f"{actor.id} {request.model_dump_json()}".encode()).hexdigest()[:32]
    with backend.write() as session:
        project = get_project(session, actor=actor, project_id=project_id, role="viewer")
        _validate_request(session, project, request)
        session.execute(
            delete(Search).where(Search.project_id == project_id, Search.created_at < get_utc_now() - _RESULT_TTL)
        )
        search = session.scalar(select(Search).where(Search.project_id == project_id, Search.digest == digest).limit(1))
        if search is None:
            session.add(search := Search(project_id=project_id, digest=digest, request=request.model_dump(mode="json")))
        elif search.results is not None:
            session.execute(delete(Search).where(Search.id == search.id))
    if search.results is None:
        raise PendingError(SEARCH, project_id, search_id=search.id, role=project.role)
    detections = build_detections(*(search.results[name] for name in ("recording_id", "start_s", "end_s", "score")))
    with backend.read() as session:
        return describe_clips(session, project, detections, None)


def add_example(backend: Backend, *, actor: Actor, project_id: int, name: str, file: BinaryIO) -> SearchExample:
    """Store `file` as a search example. Only workers decode it, so invalid audio fails at its first search."""
    with backend.read() as session:
        get_project(session, actor=actor, project_id=project_id, role="annotator")
    blob = backend.blobs.put(file).key
    with backend.write() as session:
        session.add(example := SearchExample(project_id=project_id, name=name.replace("\0", "")[-200:], blob=blob))
    return example


def list_user_answers(
    session: Session, project: Project, *, actor: Actor, label: str, after_batch_id: int
) -> list[ClipOut]:
    """List the clips that `actor` has answered for `label` in grids after `after_batch_id`."""
    target_label = Labels(session, project.id).find(label)
    if target_label is None:
        return []
    query = select(Review.recording_id, Review.start_s, Review.end_s, Review.label_set_id).where(
        Review.project_id == project.id, Review.batch_id > after_batch_id, Review.author_id == actor.id
    )
    query = query.where(Review.origin == "grid", ~Review.deleted).order_by(Review.id.desc())
    rows = session.execute(query.limit(MAX_CLIPS)).all()
    sets = load_label_sets(session, {row.label_set_id for row in rows})
    spans = from_spans((id_, start_s, end_s) for id_, start_s, end_s, set_id in rows if target_label.id in sets[set_id])
    return describe_clips(session, project, spans, target_label)


def resolve_species_label(session: Session, labels: Labels, species: str) -> str:
    """Return the project's label for either name of `species`, else its common name, else `species` itself."""
    for known in birdnet_service.find_species(session, text=species):
        if birdnet_service.normalize_species_name(species) in map(
            birdnet_service.normalize_species_name, (known.scientific, known.common)
        ):
            return find_species_label(labels, known.scientific, known.common) or known.common
    return species


def get_search_source(session: Session, project: Project, query: SearchQuery) -> Recording | SearchExample | None:
    if query.recording_id is None and query.example_id is None:
        return None
    source = (
        session.get(SearchExample, query.example_id)
        if query.recording_id is None
        else session.get(Recording, query.recording_id)
    )
    if source is None or source.project_id != project.id:
        kind, source_id = (
            ("example", query.example_id) if query.recording_id is None else ("recording", query.recording_id)
        )
        raise NotFoundError(f"This project has no {kind} {source_id}.", code=f"{kind}-not-found")
    return source


def _validate_request(session: Session, project: Project, request: SearchIn) -> None:
    if [request.recording_id, request.example_id, request.species or None].count(None) != 2:
        raise InvalidError("Give one of recording_id, example_id and species.", code="search-source-ambiguous")
    source = get_search_source(session, project, request)
    if isinstance(source, Recording):
        info = get_audio_info(source)
        load_audible_channels(session, project, source)
        clamp_span(info, request.start_s, info.duration_s if request.end_s is None else request.end_s)
        clamp_band(info, request.low_hz, request.high_hz)
    elif source is None and (project.embedder != "birdnet" or project.speed != 1):
        raise InvalidError(
            "Searching by name needs BirdNET at normal speed. Search from a box or an example instead.",
            code="birdnet-required",
        )
    if request.site_id:
        check_in_project(session, Site, request.site_id, project_id=project.id)
    check_date_range(request.since, request.until)
    if any(clock and clock.tzinfo for clock in (request.from_time, request.to_time)):
        raise InvalidError(
            "Give from_time and to_time in the site's local time, without a time zone.", code="time-has-zone"
        )
    answered_ids = {clip.recording_id for clip in (*request.yes, *request.no)}
    query = select(Recording.id).where(Recording.project_id == project.id, Recording.id.in_(answered_ids))
    if answered_ids and (unknown_ids := answered_ids.difference(session.scalars(query))):
        raise NotFoundError(f"This project has no recording {min(unknown_ids)}.", code="recording-not-found")
