"""Time `callbox --help`, and `callbox serve` until it answers and until its workers do."""

import statistics
import tempfile
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import httpx

from benchmarks.embedding.commands import build_environment
from tests.support.processes import Installation
from tests.support.servers import find_free_port, wait_until

ROUNDS = 3
TARGETS = {"--help": "target: instant", "serve, to /healthz": "target about 3 s", "serve, to /readyz": "no target"}


def is_responding(client: httpx.Client, path: str) -> bool:
    with suppress(httpx.TransportError):
        return client.get(path).is_success
    return False


def measure_first_start_s() -> list[float]:
    """Start on an empty data directory, so that creating the database is timed."""
    port = find_free_port()
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(Installation(Path(directory))) as installation,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        installation.env = build_environment() | {"CALLBOX_DATA_DIR": directory}
        start_time = time.perf_counter()
        installation.run("--help")
        times_s = [time.perf_counter() - start_time]
        start_time = time.perf_counter()
        installation.start("serve", f"--port={port}")
        for path in "/healthz", "/readyz":
            wait_until(partial(is_responding, client, path), path)
            times_s.append(time.perf_counter() - start_time)
        return times_s


if __name__ == "__main__":
    # Untimed, to fill the file and bytecode caches.
    measure_first_start_s()
    rounds = [measure_first_start_s() for _ in range(ROUNDS)]
    for (name, target), times_s in zip(TARGETS.items(), zip(*rounds, strict=True), strict=True):
        print(f"callbox {name}: {statistics.median(times_s):.2f} s ({target})")
