"""Time upload-to-ready through a running server beside `callbox embed`, on the same files and cores."""

import tempfile
import time
from pathlib import Path

from benchmarks.embedding.commands import run_callbox_embed
from benchmarks.embedding.recordings import WORKLOADS, build_workload_parser, write_workload
from benchmarks.embedding.server import BenchmarkServer, run_server

TARGET_RATIO = 1.2


def compare_workload(server: BenchmarkServer, name: str, scratch: Path, *, fraction: float) -> str:
    directory = write_workload(name, scratch, fraction=fraction)
    _wait_until_idle(server)
    command_timing = run_callbox_embed(directory, scratch / "callbox.npz")
    before, start_time = server.get_cpu_s(), time.perf_counter()
    server.upload_and_embed(directory)
    wall_s = time.perf_counter() - start_time
    server.cancel_waiting_jobs()
    used = ", ".join(f"{process} {cpu_s - before[process]:.1f} s" for process, cpu_s in server.get_cpu_s().items())
    return (
        f"| {WORKLOADS[name][0]} | {command_timing.wall_s:.1f} s | {wall_s:.1f} s "
        f"| {wall_s / command_timing.wall_s:.2f} | {command_timing.cpu_s:.1f} s | {used} |"
    )


def _wait_until_idle(server: BenchmarkServer) -> None:
    """Let the training that follows an upload finish, so that it slows neither side of the next comparison."""
    used = -1.0
    while (now := sum(server.get_cpu_s().values())) - used > 0.5:
        used = now
        time.sleep(2)


def main() -> None:
    parser = build_workload_parser(__doc__)
    parser.add_argument("--postgres", action="store_true", help="keep everything in Postgres, audio too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, run_server(postgres=options.postgres) as server:
        # Untimed: a server that is in use has loaded its model.
        compare_workload(server, "short", Path(scratch), fraction=0.011)
        print(f"| Recordings | Command | Server | Ratio (target {TARGET_RATIO} at most) | CPU, command | CPU, server |")
        print("|---" * 6 + "|")
        for name in options.only:
            print(compare_workload(server, name, Path(scratch), fraction=options.share), flush=True)


if __name__ == "__main__":
    main()
