"""Time `callbox embed` beside the makers' `birdnet` 1.3.1, on the same files and cores, and compare their vectors."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.embedding.commands import run_callbox_embed, run_peer_encode
from benchmarks.embedding.limit import WINDOW_GFLOP, measure_peak_gflops
from benchmarks.embedding.recordings import WORKLOADS, build_workload_parser, write_workload

TARGET_RATIO = 5
TARGET_COSINE = 0.999


def compare_workload(name: str, scratch: Path, *, fraction: float, gflops: float) -> str:
    directory = write_workload(name, scratch, fraction=fraction)
    peer, ours = run_peer_encode(directory, scratch / "peer.npz"), run_callbox_embed(directory, scratch / "callbox.npz")
    peer_vectors, callbox_vectors = (np.load(scratch / f"{side}.npz")["embeddings"] for side in ("peer", "callbox"))
    agreement = f"{len(peer_vectors)} windows to {len(callbox_vectors)}"
    if len(peer_vectors) == len(callbox_vectors):
        cosines = (
            (peer_vectors * callbox_vectors).sum(axis=1)
            / np.linalg.norm(peer_vectors, axis=1)
            / np.linalg.norm(callbox_vectors, axis=1)
        )
        agreement = f"{cosines.min():.5f} / {np.median(cosines):.5f}"
    return (
        f"| {WORKLOADS[name][0]} | {len(callbox_vectors)} | {peer.wall_s:.1f} s | {ours.wall_s:.1f} s "
        f"| {peer.wall_s / ours.wall_s:.1f}x | {peer.cpu_s:.1f} s / {ours.cpu_s:.1f} s "
        f"| {len(callbox_vectors) * WINDOW_GFLOP / gflops / ours.wall_s:.0%} | {agreement} |"
    )


def main() -> None:
    options = build_workload_parser(__doc__).parse_args()
    gflops = measure_peak_gflops()
    print(f"The arithmetic limit: {gflops:.0f} GFLOP/s, or {gflops / WINDOW_GFLOP:.0f} windows a second.")
    with tempfile.TemporaryDirectory() as scratch:
        # Untimed, to fill the file and bytecode caches of both sides.
        for name in sorted({"short", "mp3"} & {"short", *options.only}):
            compare_workload(name, Path(scratch), fraction=0.011, gflops=gflops)
        print(
            f"| Recordings | Windows | birdnet | Callbox | Ratio (target {TARGET_RATIO}x) "
            f"| CPU, birdnet / Callbox | Share of the limit | Cosine, least / median (target {TARGET_COSINE}) |"
        )
        print("|---" * 8 + "|")
        for name in options.only:
            print(compare_workload(name, Path(scratch), fraction=options.share, gflops=gflops), flush=True)


if __name__ == "__main__":
    main()
