"""`callbox import` and `callbox export`: transfer annotations to and from a project on a server."""

import os
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from callbox.cli.local import exit_with_error
from callbox.cli.remote import ProjectOption, UrlOption, open_client, sanitize_text

if TYPE_CHECKING:
    from callbox.client import schemas

_FORMATS = "csv, reviews, windows, raven, raven-zip, audacity, aoef, clips or embeddings."
DayOption = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="A local day; both ends count.")]
RepeatableOption = Annotated[list[str] | None, typer.Option(help="Only this one. Repeat it for several.")]


def import_tables(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", exists=True, help="Tables, or folders or zip archives of them.")
    ],
    project: ProjectOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")] = False,
    complete: Annotated[
        Literal["no", "table_labels", "all_labels"],
        typer.Option(help="The labels of which the tables mark every call. What is unmarked then counts as absent."),
    ] = "no",
    recording_id: Annotated[int | None, typer.Option(help="The recording, for tables that do not name it.")] = None,
    label_column: Annotated[str | None, typer.Option(help="The column that holds the labels.")] = None,
    read_as: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE=LABEL", help="Read a table's label as another, from now on. Repeat it for several."),
    ] = None,
    replace: Annotated[
        bool | None,
        typer.Option("--replace/--no-replace", help="Whether corrected tables replace their earlier imports."),
    ] = None,
    skip_unmatched: Annotated[bool, typer.Option("--skip-unmatched", help="Leave out rows with no recording.")] = False,
    scores_by_people: Annotated[
        bool, typer.Option("--scores-by-people", help="A table's scores are people's, so its rows are annotations.")
    ] = False,
    url: UrlOption = None,
) -> None:
    """Import Raven, Audacity, BirdNET, CSV or AOEF files, all or none, with the token in CALLBOX_TOKEN."""
    from callbox.audio.io.discovery import find_files
    from callbox.client import CallboxError
    from callbox.client.uploading import build_upload_name
    from callbox.formats.archives import TABLE_SUFFIXES
    from callbox.formats.limits import MAX_BYTES

    with open_client(url) as client:
        tables = {path: build_upload_name(root, path) for root in paths for path in find_files([root], TABLE_SUFFIXES)}
        if not tables:
            exit_with_error("No tables were found there.")
        if sum(path.stat().st_size for path in tables) > MAX_BYTES:
            exit_with_error(f"One import takes up to {MAX_BYTES >> 20} MB. Import the tables in several parts.")
        try:
            report = client.import_tables(
                client.find_project(project)["id"],
                file=[(name, path.read_bytes()) for path, name in tables.items()],
                dry_run=dry_run,
                complete=complete,
                recording_id=recording_id,
                label_column=label_column,
                read_as=read_as or [],
                replace=replace,
                skip_unmatched=skip_unmatched,
                scores_by_people=scores_by_people,
            )
        except CallboxError as error:
            _print_problems(error.problem.get("problems", []))
            raise
    _print_problems(report["problems"])
    if report["errors"]:
        exit_with_error(f"Errors that would stop the import: {report['errors']:,}.")
    typer.echo(sanitize_text(_summarize_import(report)))


def export_project(
    project: ProjectOption = None,
    format: Annotated[str, typer.Option("--format", "-f", help=_FORMATS)] = "csv",
    output: Annotated[
        str, typer.Option("--output", "-o", help="A file, a folder to save into, or - for standard output.")
    ] = ".",
    label: RepeatableOption = None,
    site: RepeatableOption = None,
    author: RepeatableOption = None,
    origin: RepeatableOption = None,
    recording_id: Annotated[list[int] | None, typer.Option(help="Only this one. Repeat it for several.")] = None,
    from_date: DayOption = None,
    to_date: DayOption = None,
    sure_only: Annotated[bool, typer.Option("--sure-only", help="Leave out what was marked unsure.")] = False,
    url: UrlOption = None,
) -> None:
    """Download a project's annotations, reviews, clips or embeddings, with the token in CALLBOX_TOKEN."""
    if not (output_directory := Path(os.path.dirname(output))).is_dir():  # noqa: PTH120 (`Path` drops the slash of `results/`)
        exit_with_error(f"The folder {output_directory} does not exist.")
    with open_client(url) as client:
        saved = client.export_project(
            client.find_project(project)["id"],
            # The server validates these two, and its error lists the choices.
            format=cast(Any, format),
            origin=cast(Any, origin),
            label=label,
            site=site,
            author=author,
            recording_id=recording_id,
            from_date=from_date.date() if from_date else None,
            to_date=to_date.date() if to_date else None,
            sure_only=sure_only,
            to=sys.stdout.buffer if output == "-" else output,
        )
    if saved:
        typer.echo(sanitize_text(f"Wrote {saved} ({saved.stat().st_size:,} bytes)."))


def _print_problems(problems: list["schemas.ImportProblem"]) -> None:
    for problem in problems:
        location = ", ".join(filter(None, (problem["file"], f"line {problem['line']}" if problem["line"] else "")))
        typer.echo(
            sanitize_text(": ".join(filter(None, (location, problem["severity"], problem["message"])))), err=True
        )


def _summarize_import(report: "schemas.ImportReport") -> str:
    counts = {"annotations": report["annotations"], "detections": report["detections"], "reviews": report["reviews"]}
    added = ", ".join(f"{count:,} {kind[: -1 if count == 1 else None]}" for kind, count in counts.items() if count)
    sentences = [f"{'Would import' if report['dry_run'] else 'Imported'} {added or 'nothing new'}."]
    if report["duplicates"]:
        sentences.append(f"Already there: {report['duplicates']:,}.")
    if report["left_out"]:
        sentences.append(f"Left out: {report['left_out']:,}.")
    if report["new_labels"]:
        sentences.append(f"New labels: {', '.join(report['new_labels'])}.")
    if remembered := [match for match in report["label_matches"] if match["remembered"]]:
        pairs = ", ".join(f"{match['table_label']}={match['label'] or match['read_as']}" for match in remembered)
        sentences.append(f"Remembered matches: {pairs}.")
    sentences += (_describe_correction(correction, report) for correction in report["corrections"])
    if report["batch_id"]:
        sentences.append("It can be undone on the project's Import page.")
    return " ".join(sentences)


def _describe_correction(correction: "schemas.TableCorrection", report: "schemas.ImportReport") -> str:
    earlier = f"the earlier import of {correction['earlier_file'] or correction['file']}"
    if not report["replaced"]:
        return f"It differs from {earlier}, which stays without --replace."
    return (
        f"{'Would replace' if report['dry_run'] else 'Replaced'} {earlier}: {correction['removed']:,} removed, "
        f"{correction['updated']:,} updated, {correction['kept']:,} kept as edited, "
        f"reviews withdrawn: {correction['withdrawn_reviews']:,}."
    )
