"""Time one, then two, one-thread embed workers that share only Postgres and Redis."""

import argparse
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks import sources
from benchmarks.embedding.commands import build_environment
from benchmarks.embedding.recordings import write_workload
from tests.support.api_user import ApiUser
from tests.support.processes import Installation, wait_until_embedded
from tests.support.servers import Postgres, Redis

TARGET_RATIO = 1.8


def measure_reembedding_s(person: ApiUser, project_id: int, *, speed: float) -> float:
    """A new speed factor makes the project embed its stored recordings anew, with no upload in the way."""
    start_time = time.perf_counter()
    person.post(f"/projects/{project_id}/embedding", speed=speed)
    if wait_until_embedded(person, project_id)["failed"]:
        raise SystemExit("A recording failed.")
    return time.perf_counter() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="the share of 30 one-minute files to run")
    fraction = parser.parse_args().share
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Postgres(durable=True)) as postgres,
        closing(Redis()) as redis,
        closing(Installation(Path(scratch))) as installation,
    ):
        installation.env = build_environment() | {
            "CALLBOX_DATABASE_URL": postgres.create_database(),
            "CALLBOX_BROKER_URL": redis.url,
            "CALLBOX_DATA_DIR": str(Path(scratch, "web")),
            "CALLBOX_EMBED_THREADS": "1",
        }
        installation.start_server()
        person = installation.create_user()
        files = sorted(write_workload("minutes", Path(scratch), fraction=fraction).iterdir())
        times_s = []
        for number in 1, 2:
            data_dir = shutil.copytree(sources.MODELS, Path(scratch, f"worker-{number}", "models")).parent
            installation.start("worker", "--queue=embed", CALLBOX_DATA_DIR=str(data_dir))
            # Untimed: the uploads, and two passes in which the new worker starts and loads its model.
            project_id = person.create_project(name=f"{number} workers", embedder="birdnet")
            for path in files:
                person.upload(project_id, path.read_bytes(), name=path.name)
            wait_until_embedded(person, project_id)
            measure_reembedding_s(person, project_id, speed=2)
            times_s.append(measure_reembedding_s(person, project_id, speed=0.5))
    one_s, two_s = times_s
    print(f"One worker {one_s:.1f} s, two {two_s:.1f} s: {one_s / two_s:.2f}x (target {TARGET_RATIO}x)")


if __name__ == "__main__":
    main()
