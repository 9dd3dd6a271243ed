"""Register directories of 1,000 and 10,000 recordings in place, apply bulk changes, and upload files.

    python -m benchmarks.registering [--files 1000 10000] [--upload-mb 1000] [--databases sqlite postgres]

About two minutes. Prints a Markdown table per database.
"""

import argparse
import resource
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from callbox.client import Client
from callbox.features.recordings.ingest.directories import scanner
from callbox.jobs.leases import claim_job
from callbox.settings import Settings
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database
from tests.audio.file_builders import build_audiomoth_chunk, build_guano_chunk, build_wav, encode_with_soundfile
from tests.support.app_server import AppServer
from tests.support.servers import Postgres

TARGET_FILES_PER_S = 400
FILES_PER_SITE = 250
MINUTE_BYTES = 60 * 48_000 * 2
SMALL_UPLOADS, SMALL_BYTES = 200, 10 * 48_000 * 2


def write_archive(root: Path, files: int) -> None:
    """Write one-minute AudioMoth WAV files, whose middles are holes, with a short FLAC and OGG in every ten."""
    generator = np.random.default_rng(files)
    for number in range(files):
        start, serial = datetime(2024, 4, 1) + timedelta(minutes=10 * number), f"{number // FILES_PER_SITE:016X}"
        stem = root / f"Site {number // FILES_PER_SITE}" / f"{start:%Y%m%d}" / f"{start:%Y%m%d_%H%M%S}"
        stem.parent.mkdir(parents=True, exist_ok=True)
        if kind := {0: ("FLAC", "PCM_16"), 1: ("OGG", "VORBIS")}.get(number % 10):
            stem.with_suffix(f".{kind[0].lower()}").write_bytes(
                encode_with_soundfile(generator.normal(0, 0.1, 8000), *kind)
            )
            continue
        comment = build_audiomoth_chunk(
            f"Recorded at {start:%H:%M:%S %d/%m/%Y} (UTC) by AudioMoth {serial} at medium gain"
        )
        notes = build_guano_chunk(
            Model="AudioMoth", Serial=serial, Timestamp=f"{start.isoformat()}Z", Loc_Position="52.1 4.4"
        )
        head = build_wav(b"", before=comment, data_size=MINUTE_BYTES, rate=48_000)
        riff_size = len(head) - 8 + MINUTE_BYTES + len(notes)
        with stem.with_suffix(".WAV").open("wb") as file:
            file.write(head[:4] + riff_size.to_bytes(4, "little") + head[8:] + generator.bytes(2000))
            file.seek(len(head) + MINUTE_BYTES)
            file.write(notes)


def measure_call(action, *args, **options):
    """Return the result of `action`, and its wall-clock and CPU seconds."""
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    result = action(*args, **options)
    return result, (time.perf_counter() - wall_s, time.process_time() - cpu_s)


def measure_directory(
    server: AppServer, person, client: Client, root: Path, files: int
) -> dict[str, tuple[float, float]]:
    project_id, times = person.create_project(), {}

    def run_scan():
        job = client.register_folder(project_id, path=str(root))["scan"]
        # As the worker would, but for the embedding that follows. A scan outranks that, so it is claimed first.
        context = claim_job(server.backend, "embed")
        scanner.DirectoryScanner(context, **context.job.args).run()
        with server.backend.write() as session:
            context.finish(session)
        return client.wait_for_job(job["id"])["state"]

    state, times["register"] = measure_call(run_scan)
    assert state["added"] == files
    state, times["rescan, nothing new"] = measure_call(run_scan)
    assert state["added"] == state["missing"] == 0
    assigned, times["sites from folders"] = measure_call(
        client.make_sites_from_folders, project_id, level=2, zone="UTC+1"
    )
    assert assigned["recordings"] == files
    _, times["correct every clock"] = measure_call(client.correct_clocks, project_id, selection={}, shift_s=3600)
    page, times["the Files page"] = measure_call(person.http.get, f"{server.url}/projects/{project_id}/recordings")
    assert page.is_success
    for directory in list(root.iterdir()):
        directory.rename(f"{directory} moved")
    state, times["rescan, everything moved"] = measure_call(run_scan)
    assert state["relinked"] == files
    return times


def measure_uploads(person, client: Client, directory: Path, large_mb: int) -> None:
    generator, project_id = np.random.default_rng(0), person.create_project()
    (directory / "card").mkdir()
    for number in range(SMALL_UPLOADS):
        (directory / "card" / f"{number}.wav").write_bytes(build_wav(generator.bytes(SMALL_BYTES), rate=48_000))
    with (directory / "night.wav").open("wb") as file:
        file.write(build_wav(b"", data_size=large_mb * 10**6, rate=48_000))
        file.writelines(generator.bytes(10**6) for _ in range(large_mb))
    for title, path, size in [
        (f"{SMALL_UPLOADS} files of 10 s", directory / "card", SMALL_UPLOADS * SMALL_BYTES),
        (f"one file of {large_mb:,} MB", directory / "night.wav", large_mb * 10**6),
    ]:
        for again, outcome in [("", "added"), (" again", "duplicate")]:
            sent, (wall_s, cpu_s) = measure_call(client.upload, project_id, path)
            assert {result.outcome for result in sent} == {outcome}
            print(f"Upload {title}{again}: {wall_s:.2f} s ({cpu_s:.2f} CPU s), {size / 1e6 / wall_s:,.0f} MB/s")


def report_database(kind: str, archives: dict[int, Path], large_mb: int) -> None:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(closing(Postgres(durable=True))).create_database() if kind == "postgres" else ""
        settings = {"data_dir": directory / "data", "database_url": url, "allowed_folders": list(archives.values())}
        settings["data_dir"].mkdir()
        migrate_database(database := Database(Settings(**settings).database))
        database.engine.dispose()
        server = stack.enter_context(closing(AppServer(**settings)))
        person = server.create_user(admin=True)
        client = stack.enter_context(Client(server.url, person.token))
        # The first, small archive loads what a first request loads.
        _, *sizes = archives
        _, *results = [measure_directory(server, person, client, root, files) for files, root in archives.items()]

        print(f"\n| {kind} | " + " | ".join(f"{files:,} files, s (CPU s)" for files in sizes) + " | Growth |")
        print("|---" * (len(sizes) + 2) + "|")
        for step in results[0]:
            cells = " | ".join(f"{result[step][0]:.2f} ({result[step][1]:.2f})" for result in results)
            print(f"| {step} | {cells} | {results[-1][step][0] / results[0][step][0]:.1f}x |")
        first_s, last_s = results[0]["register"][0], results[-1]["register"][0]
        print(f"\nRegistering {sizes[-1]:,}: {sizes[-1] / last_s:,.0f} files a second (target: {TARGET_FILES_PER_S})")
        print(f"Growth: {last_s / first_s:.1f}x the time (target: at most {sizes[-1] / sizes[0]:g}x)")
        measure_uploads(person, client, directory, large_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--upload-mb", type=int, default=1000)
    parser.add_argument("--databases", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        archives = {files: Path(scratch, f"season-{files}") for files in [11, *arguments.files]}
        for files, root in archives.items():
            write_archive(root, files)
        for kind in arguments.databases:
            report_database(kind, archives, arguments.upload_mb)
    print(f"\nPeak memory of server and client: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
