"""`callbox upload`: recordings from this computer into a project."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callbox.cli.local import exit_with_error
from callbox.cli.remote import ProjectOption, UrlOption, open_client, sanitize_text

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

    from callbox.client import Client, schemas
    from callbox.client.uploading import Sent


def upload_recordings(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", exists=True, help="Recordings, or folders of them.")
    ],
    project: ProjectOption = None,
    create: Annotated[bool, typer.Option("--create", help="Make the project if there is none of that name.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Stay until the recordings are ready to label.")] = False,
    parallel: Annotated[int, typer.Option(min=1, max=16, help="Files to send at once.")] = 4,
    url: UrlOption = None,
) -> None:
    """Upload recordings, with the token in CALLBOX_TOKEN.

    What the project has is skipped, so after a cut just run it again. The exit status is 1 if any file failed.
    """
    from rich.progress import DownloadColumn, TimeRemainingColumn, TransferSpeedColumn

    from callbox.client.uploading import Uploader, list_local_files

    files = list_local_files(paths, on_skip=_report_skipped)
    if not files:
        exit_with_error("No recordings were found there.")
    results: list[Sent] = []
    with open_client(url) as client:
        target = _find_or_create_project(client, project, create=create)
        try:
            with _create_progress_bar(DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn()) as bar:
                task = bar.add_task("Uploading", total=sum(file.size for file in files))
                uploader = Uploader(client, target["id"], on_bytes=lambda count: bar.advance(task, count))
                for result in uploader.send_all(files, parallel=parallel):
                    results.append(result)
                    bar.update(task, description=f"{len(results):,} of {len(files):,} files")
            if wait:
                results = _wait_for_embedding(client, target["id"], results)
        finally:
            _print_summary(results, total=len(files), project=target["name"])
    if any(result.outcome == "failed" for result in results):
        raise typer.Exit(1)


def _report_skipped(name: str, reason: str) -> None:
    typer.echo(sanitize_text(f"{name}: left out. {reason}"), err=True)


def _find_or_create_project(client: "Client", name: str | None, *, create: bool) -> "schemas.ProjectOut":
    from callbox.client import CallboxError

    try:
        return client.find_project(name)
    except CallboxError as error:
        if create and name and error.status == 404:
            return client.create_project(name=name)
        raise


def _create_progress_bar(*columns: "ProgressColumn") -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress

    console = Console(stderr=True)
    return Progress(
        "{task.description}", BarColumn(), *columns, console=console, transient=True, disable=not console.is_terminal
    )


def _wait_for_embedding(client: "Client", project_id: int, results: list["Sent"]) -> list["Sent"]:
    from rich.progress import MofNCompleteColumn

    with _create_progress_bar(MofNCompleteColumn()) as bar:
        task = bar.add_task("Preparing")

        def show_progress(progress: "schemas.ProgressOut") -> None:
            done = progress["ready"] + progress["failed"]
            bar.update(task, completed=done, total=done + progress["processing"])

        client.wait_until_embedded(project_id, on_progress=show_progress)
    recordings = {recording["id"]: recording for recording in client.list_recordings(project_id)}

    def refresh_result(result: "Sent") -> "Sent":
        recording = recordings.get(result.recording["id"]) if result.recording else None
        if recording is None:
            return result
        outcome = "failed" if recording["status"] == "failed" else result.outcome
        return replace(result, outcome=outcome, recording=recording, problem=recording["problem"])

    return list(map(refresh_result, results))


def _print_summary(results: list["Sent"], *, total: int, project: str) -> None:
    for result in sorted(results, key=lambda result: result.file.name):
        if result.outcome == "failed":
            note = f"failed. {result.problem}"
        elif result.recording and result.outcome == "duplicate" and result.recording["name"] != result.file.name:
            note = f"the same as {result.recording['name']}."
        elif result.recording and result.outcome == "added" and result.recording["repair"]:
            note = f"repaired. {result.recording['repair']}"
        else:
            continue
        typer.echo(sanitize_text(f"{result.file.name}: {note}"), err=True)
    counts = Counter(result.outcome for result in results)
    # A compressed file has no duration until a worker has decoded it, and can still fail.
    undecoded_count = sum(
        result.outcome == "added" and result.recording["duration_s"] is None for result in results if result.recording
    )
    added_count = counts["added"] - undecoded_count
    summary = f"{project}: {added_count:,} added, {counts['duplicate']:,} already there, {counts['failed']:,} failed."
    if undecoded_count:
        summary += f" {undecoded_count:,} sent and waiting to be decoded: --wait reports the result."
    if len(results) < total:
        summary += f" {total - len(results):,} not sent: run the same command again to go on."
    typer.echo(sanitize_text(summary))
