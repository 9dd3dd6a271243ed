"""Time what people do, through the Python client (and so over REST) and the command line, with real workers."""

import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.season.project import GeneratedProject, write_real_files
from callbox.client import Client
from tests.support.processes import Installation

_MAX_REPEATS = 20
_TIME_BUDGET_S = 3
_TABLE_ROWS = 200


def measure_actions(installation: Installation, built: GeneratedProject, scratch: Path) -> dict[str, list[float]]:
    """Return each action's times in ms, in order. Each is repeated for `_TIME_BUDGET_S`, and at least once."""
    timings = {}
    for name, action in _generate_actions(installation, built, scratch):
        times_ms = timings[name] = []
        while len(times_ms) < 2 or (len(times_ms) <= _MAX_REPEATS and sum(times_ms[1:]) < 1000 * _TIME_BUDGET_S):
            started = time.perf_counter()
            action()
            times_ms.append(1000 * (time.perf_counter() - started))
    return timings


def _generate_actions(
    installation: Installation, built: GeneratedProject, scratch: Path
) -> Iterator[tuple[str, Callable[[], object]]]:
    client, project = Client(installation.url, built.owner.token), built.project_id
    rng, numbers = np.random.default_rng(2), count()
    label = client.list_labels(project)[0]
    write_real_files(scratch / "uploads", 2 * (_MAX_REPEATS + 1) + 1)
    sounds = iter(sorted((scratch / "uploads").iterdir()))
    boxes, clips = [], []

    def choose_recording_id() -> int:
        return int(rng.choice(built.recording_ids))

    def write_table() -> Path:
        rows = (f"{start_s:.3f}\t{start_s + 1:.3f}\t{label['name']}\n" for start_s in rng.uniform(0, 58, _TABLE_ROWS))
        (path := scratch / "labels.txt").write_text("".join(rows))
        return path

    def run_command(*args: object) -> None:
        installation.run(*map(str, args), CALLBOX_URL=installation.url, CALLBOX_TOKEN=built.owner.token)

    def draw_box() -> None:
        boxes.append(client.create_annotation(choose_recording_id(), start_s=1, end_s=2, label=label["name"]))

    def move_box() -> None:
        boxes[0] = client.edit_annotation(boxes[0]["id"], version=boxes[0]["version"], end_s=rng.uniform(2, 3))

    def draw_and_undo() -> None:
        draw_box()
        client.undo_batch(boxes.pop()["batch_id"])

    def answer_clip() -> None:
        clips.append(client.next_clip(project))
        client.answer_clip(clips[-1]["id"], present=[label["name"]])

    yield "Client: draw a box", draw_box
    yield "Client: move a box", move_box
    yield "Client: draw a box and undo that", draw_and_undo
    yield "Client: mark a span reviewed", lambda: client.create_review(choose_recording_id(), start_s=30, end_s=40)
    yield "Client: take a clip and answer it", answer_clip
    yield "Client: upload a minute of sound", lambda: client.upload(project, next(sounds))
    yield (
        "Client: import 200 boxes",
        lambda: client.import_tables(project, file=[write_table()], recording_id=choose_recording_id()),
    )
    yield (
        "Client: search by sound",
        lambda: client.search_by_sound(project, recording_id=choose_recording_id(), end_s=3),
    )
    yield "Client: propose boxes", lambda: client.propose_boxes(choose_recording_id())
    yield "Client: list every recording", lambda: client.list_recordings(project)
    yield "Client: export every box as CSV", lambda: client.export_project(project, format="csv", to=scratch / "out")
    yield "Client: rename a label", lambda: client.edit_label(label["id"], name=f"Renamed {next(numbers)}")
    yield "Command: upload a minute of sound", lambda: run_command("upload", next(sounds))
    yield (
        "Command: import 200 boxes",
        lambda: run_command("import", write_table(), "--recording-id", choose_recording_id()),
    )
    yield (
        "Command: export one site for Raven",
        lambda: run_command("export", "-f", "raven", "--site", "Site 1", "-o", "-"),
    )
