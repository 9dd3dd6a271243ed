"""Import Raven tables of 10,000 and 100,000 boxes over REST, and export them in every text format.

    python -m benchmarks.exchange [--boxes 10000 100000] [--databases sqlite postgres]

About two minutes. Prints a Markdown table per database.
"""

import argparse
import resource
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from callbox.settings import Settings
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database
from tests.support.app_server import AppServer
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.servers import Postgres

BOXES_PER_RECORDING = 500
DURATION_S, SAMPLE_RATE = 60, 2000
TARGET_S_PER_100_000 = 10
EXPORTS = ("csv", "raven", "raven-zip", "audacity", "aoef", "windows")
HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tBegin Path\t"
    "File Offset (s)\tSpecies\tDistance\tNotes\n"
)


def build_raven_table(boxes: int) -> bytes:
    generator = np.random.default_rng(boxes)
    offsets, lengths = generator.uniform(0, DURATION_S - 3, boxes), generator.uniform(0.05, 3, boxes)
    lows, species = generator.uniform(50, 500, boxes), generator.zipf(1.3, boxes) % 50
    lines = [HEADER]
    for row in range(boxes):
        file = row // BOXES_PER_RECORDING
        begin = file * DURATION_S + offsets[row]
        lines.append(
            f"{row + 1}\tSpectrogram 1\t1\t{begin:.9f}\t{begin + lengths[row]:.9f}\t{lows[row]:.1f}\t"
            f"{lows[row] + 400:.1f}\tD:\\field\\card{file}.WAV\t{offsets[row]:.4f}\tSpecies {species[row]}\t"
            f"{row % 90}\t{'faint' * (row % 7 == 0)}\n"
        )
    return "".join(lines).encode()


def measure_steps(person, boxes: int) -> dict[str, tuple[float, float]]:
    """Return the wall-clock and CPU seconds of each step, on a new project."""
    project = person.create_project(labels=())
    for file in range(-(-boxes // BOXES_PER_RECORDING)):
        wav = encode_wav(synthesize_tones(DURATION_S, sample_rate=SAMPLE_RATE, seed=file), SAMPLE_RATE)
        person.upload(project, wav, name=f"card{file}.wav")
    table = {"file": ("season.selections.txt", build_raven_table(boxes))}
    times = {}

    def measure_step(step, action, *args, **options):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        result = action(*args, **options)
        times[step] = (time.perf_counter() - wall_s, time.process_time() - cpu_s)
        return result

    def send_table(**options):
        return person.request_json("POST", f"/projects/{project}/imports", files=table, data=options)

    def download_export(format):
        with person.http.stream("GET", f"/projects/{project}/export", params={"format": format}) as response:
            return sum(chunk.count(b"\n") for chunk in response.raise_for_status().iter_bytes())

    assert measure_step("preview", send_table, dry_run=True)["annotations"] == boxes
    report = measure_step("import", send_table, complete="table_labels")
    assert report["annotations"] == boxes
    assert measure_step("import again", send_table)["duplicates"] == boxes
    for format in EXPORTS:
        lines = measure_step(f"export {format}", download_export, format)
        assert format not in ("csv", "raven") or lines == boxes + 1
    assert (
        measure_step("undo", person.post, f"/batches/{report['batch_id']}/undo")["changed"] == boxes + report["reviews"]
    )
    return times


def report_database(kind: str, sizes: list[int]) -> None:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(closing(Postgres())).create_database() if kind == "postgres" else ""
        migrate_database(database := Database(Settings(data_dir=directory, database_url=url).database))
        database.engine.dispose()
        person = stack.enter_context(closing(AppServer(data_dir=directory, database_url=url))).create_user()
        measure_steps(person, 100)  # loads what the first request loads
        results = [measure_steps(person, boxes) for boxes in sizes]

    print(f"\n| {kind} | " + " | ".join(f"{boxes:,} boxes, s (CPU s)" for boxes in sizes) + " | Growth |")
    print("|---" * (len(sizes) + 2) + "|")
    for step in results[0]:
        cells = " | ".join(f"{result[step][0]:.2f} ({result[step][1]:.2f})" for result in results)
        print(f"| {step} | {cells} | {results[-1][step][0] / results[0][step][0]:.1f}x |")
    first_s, last_s = results[0]["import"][0], results[-1]["import"][0]
    print(f"\nImport of {sizes[-1]:,}: {last_s:.1f} s (target: about {TARGET_S_PER_100_000 * sizes[-1] / 100_000:g} s)")
    print(f"Growth: {last_s / first_s:.1f}x the time (target: at most {sizes[-1] / sizes[0]:g}x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boxes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--databases", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    arguments = parser.parse_args()
    for kind in arguments.databases:
        report_database(kind, arguments.boxes)
    print(f"\nPeak memory of server and client: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
