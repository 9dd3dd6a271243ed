"""`callbox detect`: run an exported model on audio files, with no server."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callbox.audio.io.info import resolve_analysis_channel
from callbox.cli.local import exit_with_error, load_settings
from callbox.cli.progress import show_progress_bar

if TYPE_CHECKING:
    from callbox.formats.detection_tables import DetectedFile, DetectionRecord
    from callbox.learning.detection.model_metadata import ModelMetadata
    from callbox.learning.detection.onnx_runner import OnnxModelRunner
    from callbox.learning.embedders.files import EmbeddedFile

RAVEN_SUFFIX = ".Callbox.selections.txt"
UNVALIDATED_SCORE = 0.5


def detect_labels(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL.onnx", help="A model exported under Results.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Recordings, or folders of them.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="A .csv file, or a folder for Raven tables.")
    ],
    min_score: Annotated[
        float | None, typer.Option(min=0.25, max=1, help="For every label, in place of the validated thresholds.")
    ] = None,
    threads: Annotated[int | None, typer.Option(min=1, max=256, show_default="all cores")] = None,
) -> None:
    """Find a model's labels in recordings, and write one CSV file, or a Raven table for each recording.

    A file that cannot be read is named and left out, and the exit status is then 1.
    """
    if missing := [str(path) for path in (model_path, *paths) if not path.exists()]:
        exit_with_error(f"No such file or folder: {', '.join(missing)}")
    as_csv = output.suffix.lower() == ".csv"
    if not as_csv and (output.is_file() or output.suffix.lower() in (".txt", ".tsv", ".xlsx")):
        exit_with_error(f"The output must be a .csv file or a folder, and {output} is neither.")

    from callbox.audio.io.discovery import find_audio
    from callbox.formats.detection_tables import write_csv, write_raven
    from callbox.learning.embedders.files import EmbeddedFile, embed_files

    model = _load_model(model_path, threads)
    min_scores = _choose_min_scores(model.metadata, min_score)
    errors: list[str] = []
    counts: list[int] = []

    def report_error(path: object, message: object) -> None:
        errors.append(f"{path}: {message}")
        print(errors[-1], file=sys.stderr)

    audio_paths = list(
        dict.fromkeys(find_audio(paths, on_error=lambda error: report_error(error.filename, error.strerror)))
    )
    if not audio_paths:
        exit_with_error("No recordings were found there.")
    tables = {} if as_csv else _choose_raven_paths(paths, audio_paths, output)

    def iter_tables() -> Iterator[tuple[Path, tuple["DetectedFile", list["DetectionRecord"]]]]:
        with (
            show_progress_bar("Detecting", len(audio_paths)) as show_progress,
            closing(embed_files(audio_paths, model, model.metadata.grid)) as files,
        ):
            for done, file in enumerate(files, start=1):
                show_progress(done)
                if isinstance(file, EmbeddedFile):
                    table = _build_table(model, file, min_scores)
                    counts.append(len(table[1]))
                    yield file.path, table
                else:
                    report_error(file.path, file.error_message)
        if not counts:
            exit_with_error("No recording could be read, so nothing was written.")

    name = f"Model version {model.metadata.model_version}"
    try:
        if as_csv:
            _write_atomically(output, write_csv((table for _, table in iter_tables()), model=name))
        else:
            for path, table in iter_tables():
                _write_atomically(tables[path], write_raven([table], model=name))
    except OSError as error:
        exit_with_error(f"{output} cannot be written: {error.strerror}.")
    typer.echo(f"Wrote {sum(counts):,} detections from {len(counts):,} of {len(audio_paths):,} recordings to {output}.")
    if errors:
        raise typer.Exit(1)


def _choose_raven_paths(input_paths: list[Path], audio_paths: list[Path], output: Path) -> dict[Path, Path]:
    """Map `audio_paths` to new table paths. An existing table may belong to a same-named file of another recorder."""
    from callbox.formats.archives import UniqueNames

    root = os.path.commonpath([os.path.abspath(path if path.is_dir() else path.parent) for path in input_paths])  # noqa: PTH100
    names = UniqueNames()
    tables = {
        path: output / names.claim_name(os.path.relpath(path.with_suffix(""), root), RAVEN_SUFFIX)
        for path in audio_paths
    }
    if existing := next(filter(os.path.exists, tables.values()), None):
        exit_with_error(
            f"{existing} exists already, and may be another card's or hold your edits. Choose another output folder."
        )
    return tables


def _load_model(path: Path, threads: int | None) -> "OnnxModelRunner":
    from callbox.learning.detection.model_metadata import ModelFileError
    from callbox.learning.detection.onnx_runner import OnnxModelRunner

    if not path.is_file():
        exit_with_error(f"{path} is a folder. Name the model first, and then the recordings.")
    try:
        return OnnxModelRunner(path, threads=threads or load_settings().embed_threads)
    except (ModelFileError, OSError) as error:
        exit_with_error(f"{path} cannot be used. {error}")


def _choose_min_scores(metadata: "ModelMetadata", min_score: float | None) -> dict[str, float]:
    if min_score is not None:
        return dict.fromkeys(metadata.labels, min_score)
    validated = {
        label: score for label, score in zip(metadata.labels, metadata.thresholds, strict=True) if score is not None
    }
    if not validated:
        print(
            f"No label was validated. Scores from {UNVALIDATED_SCORE} count, at an unknown precision.", file=sys.stderr
        )
        return dict.fromkeys(metadata.labels, UNVALIDATED_SCORE)
    if others := [label for label in metadata.labels if label not in validated]:
        names = ", ".join(others[:5]) + (f" and {len(others) - 5} more" if len(others) > 5 else "")
        print(f"Left out for want of a validated threshold: {names}. --min-score includes them.", file=sys.stderr)
    return validated


def _build_table(
    model: "OnnxModelRunner", file: "EmbeddedFile", min_scores: dict[str, float]
) -> tuple["DetectedFile", list["DetectionRecord"]]:
    from callbox.formats.detection_tables import DetectedFile, DetectionRecord

    thresholds = dict(zip(model.metadata.labels, model.metadata.thresholds, strict=True))
    records = [
        DetectionRecord(start_s, end_s, label, score, best_s, thresholds[label])
        for label, detections in model.find_detections(file, min_scores).items()
        for _, score, start_s, end_s, best_s, _ in detections.tolist()
    ]
    # The table is UTF-8, even if the file name is not.
    name = os.fsencode(file.path.as_posix()).decode(errors="replace")
    info = file.info
    channel = resolve_analysis_channel(model.metadata.channel, info.channels)
    return DetectedFile(name, info.duration_s, info.sample_rate, channel), sorted(records)


def _write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Write `chunks` to a temporary file, then rename it to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".callbox-") as directory:
        with (partial_path := Path(directory, "table")).open("wb") as file:
            file.writelines(chunks)
        partial_path.replace(path)
