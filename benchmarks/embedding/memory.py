"""Peak memory of a real embed worker, and of the web process, on one 12-hour WAV file. Linux only."""

import argparse
import re
import tempfile
from pathlib import Path

import soundfile

from benchmarks.embedding.recordings import concatenate_field_clips
from benchmarks.embedding.server import run_server

TARGET_MB = 1000
SAMPLE_RATE = 44_100
CHUNK_S = 600


def read_peak_mb(pid: int) -> float:
    """The kernel's own high-water mark of resident memory, which no sampling can miss."""
    return int(re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=12)
    hours = parser.parse_args().hours
    with tempfile.TemporaryDirectory() as directory, run_server() as server:
        chunk = concatenate_field_clips(SAMPLE_RATE, CHUNK_S)
        with soundfile.SoundFile(Path(directory, "night.wav"), "w", SAMPLE_RATE, 1, "PCM_16", format="RF64") as file:
            for _ in range(round(hours * 3600 / CHUNK_S)):
                file.write(chunk)
        server.upload_and_embed(Path(directory))
        for name, process in server.processes.items():
            print(f"{name}: {read_peak_mb(process.pid):.0f} MB at most on {hours:g} h (target under {TARGET_MB} MB)")


if __name__ == "__main__":
    main()
