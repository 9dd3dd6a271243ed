"""Run every timed benchmark, or those named: `python -m benchmarks [NAME...]`. Nothing else should run meanwhile."""

import subprocess
import sys

TIMED = [
    *("embedding", "embedding.upload", "embedding.workers", "embedding.memory", "start_up"),
    *("registering", "exchange", "spectrograms", "panning", "retraining", "map_speed", "search.speed", "season"),
]

names = sys.argv[1:] or TIMED
failed = []
for name in names:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"Did not finish: {', '.join(failed)}" if failed else 0)
