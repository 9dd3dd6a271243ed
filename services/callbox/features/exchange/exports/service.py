"""Write the selected data in an export format, as a stream."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from callbox.actor import Actor
from callbox.errors import InvalidError
from callbox.features.exchange.exports import windows
from callbox.features.exchange.exports.clips import write_clip_archive
from callbox.features.exchange.exports.records import iter_annotated_recordings, list_extra_columns
from callbox.features.exchange.exports.selection import ExportFilters, ExportSelection
from callbox.formats.aoef.writer import write_aoef
from callbox.formats.archives import UniqueNames, sanitize_file_name, stream_zip
from callbox.formats.audacity import write_audacity
from callbox.formats.delimited import tidy
from callbox.formats.raven import write_raven
from callbox.formats.records import AnnotatedRecording
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now

ExportFormat = Literal["csv", "reviews", "windows", "raven", "raven-zip", "audacity", "aoef", "clips", "embeddings"]

_MEDIA_TYPES = {
    ".csv": "text/csv; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".json": "application/json",
    ".zip": "application/zip",
    ".npz": "application/octet-stream",
}
_CHUNK_BYTES = 256 * 1024


@dataclass(frozen=True)
class Download:
    name: str
    media_type: str
    chunks: Iterator[bytes]


def create_export(
    backend: Backend,
    *,
    actor: Actor,
    project_id: int,
    format: ExportFormat,
    filters: ExportFilters,
    for_any_member: bool = False,
) -> Download:
    """Validate the request now, and write lazily as `chunks` is read. `for_any_member` omits coordinates."""
    selection = ExportSelection(
        backend, actor=actor, project_id=project_id, filters=filters, for_any_member=for_any_member
    )
    if format in ("windows", "clips", "embeddings") and filters.is_partial:
        raise InvalidError(
            f"The format “{format}” uses everyone's annotations, so it takes no author, origin or sure_only filter.",
            code="filter-not-supported",
        )
    name = selection.project.name
    if format == "audacity" and len(filters.recording_id) == 1 and (only := next(selection.iter_batches(), None)):
        name = PurePosixPath(only[0].name).stem
        suffix, chunks = (
            ".labels.txt",
            _join_chunks(write_audacity(annotated.annotations) for annotated in iter_annotated_recordings(selection)),
        )
    else:
        suffix, write = _FORMATS[format]
        chunks = _join_chunks(write(selection))
    return Download(sanitize_file_name(name) + suffix, _MEDIA_TYPES[PurePosixPath(f"_{suffix}").suffix], chunks)


def _write_annotation_csv(selection: ExportSelection) -> Iterator[bytes]:
    return tidy.write_annotations(iter_annotated_recordings(selection), extra_columns=list_extra_columns(selection))


def _write_review_csv(selection: ExportSelection) -> Iterator[bytes]:
    return tidy.write_reviews(iter_annotated_recordings(selection, annotations=False, reviews=True))


def _write_raven_table(selection: ExportSelection) -> Iterator[bytes]:
    return write_raven(iter_annotated_recordings(selection), extra_columns=list_extra_columns(selection))


def _write_raven_archive(selection: ExportSelection) -> Iterator[bytes]:
    def write_table(annotated: AnnotatedRecording) -> Iterable[bytes]:
        return write_raven(
            [annotated], extra_columns=(name for annotation in annotated.annotations for name in annotation.extra)
        )

    return _write_file_per_recording(selection, ".Table.1.selections.txt", write_table)


def _write_audacity_archive(selection: ExportSelection) -> Iterator[bytes]:
    return _write_file_per_recording(
        selection, ".labels.txt", lambda annotated: [write_audacity(annotated.annotations)]
    )


def _write_file_per_recording(
    selection: ExportSelection, suffix: str, write: Callable[[AnnotatedRecording], Iterable[bytes]]
) -> Iterator[bytes]:
    names = UniqueNames()

    def claim_path(name: str) -> str:
        *directories, file = name.split("/")
        return names.claim_name("/".join(map(sanitize_file_name, [*directories, PurePosixPath(file).stem])), suffix)

    return stream_zip(
        (claim_path(annotated.recording.name), write(annotated)) for annotated in iter_annotated_recordings(selection)
    )


def _write_aoef_project(selection: ExportSelection) -> Iterator[bytes]:
    project = selection.project
    return write_aoef(
        # A completed clip implies absence of all that it lacks, which is false for a partial export.
        iter_annotated_recordings(selection, reviews=not selection.filters.is_partial, unlabelled=True),
        name=project.name,
        channel=project.channel,
        labels=[label.name for label in selection.chosen_labels],
        identity=f"{project.id} {project.created_at.isoformat()}",
        now=get_utc_now(),
    )


_FORMATS: dict[ExportFormat, tuple[str, Callable[[ExportSelection], Iterator[bytes]]]] = {
    "csv": (".annotations.csv", _write_annotation_csv),
    "reviews": (".reviews.csv", _write_review_csv),
    "windows": (".windows.csv", windows.write_window_table),
    "raven": (".selections.txt", _write_raven_table),
    "raven-zip": (".raven.zip", _write_raven_archive),
    "audacity": (".audacity.zip", _write_audacity_archive),
    "aoef": (".aoef.json", _write_aoef_project),
    "clips": (".clips.zip", write_clip_archive),
    "embeddings": (".embeddings.npz", windows.write_embedding_archive),
}


def _join_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Join small `pieces` into chunks, because the server passes each chunk between threads."""
    chunk = bytearray()
    for index, piece in enumerate(pieces):
        chunk += piece
        # The first piece is sent at once, so that a browser shows the download.
        if len(chunk) >= _CHUNK_BYTES or not index:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)
