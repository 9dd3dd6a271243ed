"""Uncached spectrogram requests beside Whombat 0.9.0: `python -m benchmarks.spectrograms [--quick]`."""

import io
import math
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import soundfile
import soxr
from PIL import Image

from benchmarks import sources
from benchmarks.whombat import run_whombat
from tests.support.processes import Installation, wait_until_embedded

RATE, WIDTH, HEIGHT = 44_100, 1500, 512
# Whombat's default window is 25 ms, or 1,102 samples.
FFT_SIZE = 1024
CLIENTS, THROUGHPUT_TARGET = 20, 10
QUICK = "--quick" in sys.argv
# Seconds in the view, requests, and how many times as fast Callbox should be.
CASES = [(10, 4, 8), (60, 2, 20)] if QUICK else [(10, 20, 8), (60, 8, 20), (600, 2, 20)]
DURATION_S = 300 if QUICK else 2400


class ViewTiming(NamedTuple):
    median_s: float
    views_per_s: float
    server_cpu_s: float


def write_recording(path):
    """A dawn chorus, repeated, as 16-bit WAV."""
    chorus, rate = soundfile.read(
        sorted((sources.get_data_directory() / "powdermill").glob("*.mp3"))[0], dtype="float32"
    )
    soundfile.write(path, np.resize(soxr.resample(chorus, rate, RATE), DURATION_S * RATE), RATE, "PCM_16")


def measure_views(draw, pid, starts_s, length_s, clients=1):
    def measure_view(start_s):
        start_time = time.perf_counter()
        draw(start_s, start_s + length_s)
        return time.perf_counter() - start_time

    server = psutil.Process(pid)
    cpu_s, start_time = sum(server.cpu_times()[:2]), time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        seconds = list(pool.map(measure_view, starts_s))
    rate = len(seconds) / (time.perf_counter() - start_time)
    return ViewTiming(statistics.median(seconds), rate, (sum(server.cpu_times()[:2]) - cpu_s) / len(seconds))


def fetch_content(http, path, **params):
    return http.get(path, params=params).raise_for_status().content


def make_tile_fetcher(http, path):
    """Draw a view as the recording page does on a plot 1500 pixels wide: its tiles, four at a time."""
    pool = ThreadPoolExecutor(4)

    def fetch_tiles(start_s, end_s):
        level = round(math.log2((end_s - start_s) * RATE / WIDTH))
        tile_s = (512 << level) / RATE
        indices = range(int(start_s / tile_s), math.ceil(end_s / tile_s))
        return list(
            pool.map(lambda index: fetch_content(http, f"{path}/tiles/{level}/{index}", fft_size=FFT_SIZE), indices)
        )

    return fetch_tiles


def compare_servers(fetch_whombat_image, fetch_image, fetch_tiles, pids):
    peer_size = Image.open(io.BytesIO(fetch_whombat_image(0, 10))).size
    print(f"Whombat draws {peer_size} pixels for 10 s; Callbox {(WIDTH, HEIGHT)}.")
    fetch_image(0, 10)
    print("View     Whombat   Picture  ratio   Tiles  ratio  target   server CPU: Whombat / picture / tiles")
    for length_s, requests, target in CASES:
        # No two views share a tile, so nothing comes from a cache.
        starts_s = [number * (DURATION_S // requests) + 0.5 for number in range(requests)]
        (peer, _, peer_cpu), (single, _, single_cpu), (tiled, _, tiled_cpu) = (
            measure_views(draw, pid, starts_s, length_s)
            for draw, pid in zip((fetch_whombat_image, fetch_image, fetch_tiles), pids, strict=True)
        )
        print(
            f"{length_s:4} s {peer * 1e3:7.0f} ms {single * 1e3:6.0f} ms {peer / single:5.1f}x {tiled * 1e3:4.0f} ms "
            f"{peer / tiled:5.1f}x {target:6}x   "
            f"{peer_cpu * 1e3:.0f} / {single_cpu * 1e3:.0f} / {tiled_cpu * 1e3:.0f} ms"
        )
    starts = (number * 7.3 % (DURATION_S - 10) for number in count(1))
    peer, ours = (
        measure_views(draw, pid, [next(starts) for _ in range(CLIENTS * rounds)], 10, CLIENTS).views_per_s
        for draw, pid, rounds in [
            (fetch_whombat_image, pids[0], 1 if QUICK else 3),
            (fetch_image, pids[1], 3 if QUICK else 20),
        ]
    )
    print(
        f"{CLIENTS} clients, 10 s views a second: Whombat {peer:.1f}, Callbox {ours:.1f}: "
        f"{ours / peer:.1f}x (target {THROUGHPUT_TARGET}x)"
    )


def main():
    with tempfile.TemporaryDirectory() as name, closing(Installation(Path(name) / "callbox")) as callbox:
        wav_path = Path(name) / "audio" / "chorus.wav"
        wav_path.parent.mkdir()
        write_recording(wav_path)
        server = callbox.start_server()
        user = callbox.create_user()
        project_id = user.create_project()
        path = f"/recordings/{user.upload(project_id, wav_path.read_bytes())}"
        wait_until_embedded(user, project_id)

        with run_whombat(wav_path.parent, Path(name) / "whombat") as peer:

            def fetch_whombat_image(start_s, end_s):
                return fetch_content(
                    peer.http,
                    "/spectrograms/",
                    recording_uuid=peer.uuids_by_name[wav_path.name],
                    start_time=start_s,
                    end_time=end_s,
                )

            def fetch_image(start_s, end_s):
                size = {"width": WIDTH, "height": HEIGHT, "fft_size": FFT_SIZE}
                return fetch_content(user.http, f"{path}/spectrogram", start_s=start_s, end_s=end_s, **size)

            compare_servers(
                fetch_whombat_image, fetch_image, make_tile_fetcher(user.http, path), (peer.pid, server.pid, server.pid)
            )


if __name__ == "__main__":
    main()
