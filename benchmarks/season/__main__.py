"""Every page, list and action on a small project and on a season, and 50 people in the season's queue."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import sources
from benchmarks.season.actions import measure_actions
from benchmarks.season.load_test import LoadTestResult, run_load_test
from benchmarks.season.project import SEASON, SMALL, GeneratedProject, ProjectSize, build_project
from benchmarks.season.reads import Timing, measure_reads
from benchmarks.season.team import add_team_work
from callbox.settings import Settings
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database
from tests.support.app_server import AppServer
from tests.support.processes import Installation
from tests.support.servers import Postgres, Redis

TARGET_MS = 100
PARTS = ("reads", "actions", "crowd")


@contextmanager
def build_server(directory: Path, database_url: str, size: ProjectSize) -> Iterator[tuple[AppServer, GeneratedProject]]:
    shutil.copytree(sources.MODELS, directory / "data/models")
    migrate_database(Database(Settings(data_dir=directory / "data", database_url=database_url).database))
    with closing(AppServer(data_dir=directory / "data", database_url=database_url, embed_threads=2)) as server:
        started = time.perf_counter()
        built = build_project(server, directory / "real", size)
        built = replace(built, detector_id=add_team_work(server, built)["model"])
        generated = time.perf_counter()
        server.run_jobs()
        print(
            f"{size}: generated in {generated - started:.0f} s; first training {time.perf_counter() - generated:.0f} s"
        )
        yield server, built


@contextmanager
def run_installation(directory: Path, database_url: str) -> Iterator[Installation]:
    """Start the server and its workers as their own processes, as people do."""
    with ExitStack() as stack:
        broker_url = stack.enter_context(closing(Redis())).url if database_url else ""
        settings = {"database_url": database_url, "broker_url": broker_url, "allowed_folders": directory}
        installation = stack.enter_context(closing(Installation(directory, new_session=False, **settings)))
        installation.start_server()
        for queue in ("embed", "learn") if database_url else ():
            installation.start("worker", f"--queue={queue}")
        yield installation


def report_reads(small: dict[str, Timing], season: dict[str, Timing]) -> None:
    print(f"{'GET':58} status  p95 ms: small  season  (first)  queries: small  season")
    for path, large in sorted(season.items(), key=lambda item: -item[1].p95_ms):
        times = f"{small[path].p95_ms:14.0f}{large.p95_ms:8.0f}{large.first_ms:9.0f}"
        print(f"{path:58} {large.status:6} {times} {small[path].queries:15}{large.queries:8}")
    within = sum(timing.p95_ms <= TARGET_MS for timing in season.values())
    print(f"Within {TARGET_MS} ms at p95 on the season: {within} of {len(season)} (target: all)")


def report_actions(small: dict[str, list[float]], season: dict[str, list[float]]) -> None:
    print(f"{'Action':40} median ms: small  season  (first)")
    for name, (first_ms, *later_ms) in season.items():
        print(f"{name:40}{np.median(small[name][1:]):17.0f}{np.median(later_ms):8.0f}{first_ms:9.0f}")


def report_load_test(result: LoadTestResult) -> None:
    print(
        f"{SEASON.people} annotators; recordings embedded meanwhile: {result.embedded}; still waiting: {result.waiting}"
    )
    print(f"Clips that no model had chosen: {result.unranked:.0%}")
    for way, times_ms in {"over REST": result.times_ms, "on the page": result.page_ms}.items():
        median, p95 = np.percentile(times_ms, [50, 95])
        figures = f"median {median:.0f} ms, p95 {p95:.0f} ms (target: about {TARGET_MS})"
        print(f"Answer to next clip {way}, {len(times_ms)} answers: {figures}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sqlite", action="store_true", help="laptop mode instead of Postgres and Redis")
    parser.add_argument("--routes", default="", help="time only the routes that match this pattern")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    sources.load_birdnet()
    reads, actions = [], []
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = None if options.sqlite else stack.enter_context(closing(Postgres(durable=True)))
        for size in (SMALL, SEASON):
            directory, database_url = scratch / str(size.recordings), postgres.create_database() if postgres else ""
            with build_server(directory, database_url, size) as (server, built):
                reads.append(measure_reads(server, built, options.routes) if "reads" in options.parts else {})
            with run_installation(directory, database_url) as installation:
                actions.append(measure_actions(installation, built, directory) if "actions" in options.parts else {})
                if size is SEASON and "crowd" in options.parts:
                    report_load_test(run_load_test(installation, built, directory, duration_s=60))
    if "reads" in options.parts:
        report_reads(*reads)
    if "actions" in options.parts:
        report_actions(*actions)


if __name__ == "__main__":
    main()
