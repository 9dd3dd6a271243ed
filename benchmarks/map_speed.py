"""The map's latency, through the REST API and in a browser: `python -m benchmarks.map_speed`."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import soundfile
import soxr
from playwright.sync_api import sync_playwright

from benchmarks.maps import mixes, powdermill
from callbox.settings import Settings
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database
from callbox_web.middleware.authentication import LOGIN_COOKIE
from tests.support.api_user import ApiUser
from tests.support.app_server import AppServer, create_session_secret
from tests.support.audio import encode_wav

# Zooms both maps at every frame, and returns the milliseconds between frames.
_ZOOM = """async () => {
  const frames = [];
  for (let step = 0; step < 60; step++) {
    for (const canvas of document.querySelectorAll(".map canvas")) {
      const { x, y, width, height } = canvas.getBoundingClientRect();
      canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: -10, clientX: x + width / 2, clientY: y + height / 2 }));
    }
    frames.push(await new Promise(requestAnimationFrame));
  }
  return frames.slice(1).map((time, index) => time - frames[index]);
}"""


def report_duration(title: str, action: Callable[[], object], target: str = "") -> None:
    start, cpu = time.perf_counter(), time.process_time()
    action()
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"{title:58} {seconds:6.2f} s (CPU {cpu:5.2f} s)   {target and f'target: {target}'}", flush=True)


def measure_training(server: AppServer, user: ApiUser, *, files: int, epochs: int) -> None:
    project = user.create_project(mixes.LABELS)
    for number, mix in zip(range(files), mixes.generate_mixes("night", 0), strict=False):
        recording = user.upload(project, encode_wav(mix.samples, mixes.RATE), name=f"{number}.wav")
        server.run_jobs()
        for box in mix.boxes if number < files * 0.6 else []:
            user.post(f"/recordings/{recording}/annotations", **vars(box))

    def train_model(epochs: int) -> None:
        user.post(f"/projects/{project}/maps/train", epochs=epochs)
        server.run_jobs("maps")

    report_duration(f"First training: read {files} min, compile, pre-train, 1 epoch", lambda: train_model(1))
    user.post(f"/projects/{project}/maps/reset")
    report_duration(
        f"Fine-tune {epochs} epochs on {files} min, with the detector", lambda: train_model(epochs), "about 10 s"
    )

    samples, rate = soundfile.read(powdermill.list_paths()[0], dtype="float32")
    recording = user.upload(project, encode_wav(np.tile(soxr.resample(samples, rate, 48_000), 2), 48_000))
    server.run_jobs()
    path = f"/recordings/{recording}"
    report_duration("A new 10-minute, 48 kHz file's map", lambda: user.get(f"{path}/map"), "at once")
    report_duration("The same again, or the other model's", lambda: user.get(f"{path}/map", model="pretrained"))
    report_duration("The same with a dot per band", lambda: user.get(f"{path}/map", per="band"))
    report_duration("Twenty proposals in it", lambda: user.post(f"{path}/proposals", count=20))
    points = [{"start_s": second} for second in range(0, 600, 3)]
    report_duration("200 boxes from a lasso", lambda: user.post(f"{path}/map/boxes", dots=points, label="Lassoed"))


def measure_project_map(server: AppServer, user: ApiUser, *, points: int) -> None:
    """A point per second and band reaches the map's point limit with the least audio."""
    project, rng = user.create_project(), np.random.default_rng(0)
    samples, rate = soundfile.read(powdermill.list_paths()[0], dtype="float32")
    samples = soxr.resample(samples, rate, 16_000)
    for _ in range(-(-points // (8 * 300))):
        user.upload(project, encode_wav(np.roll(samples, rng.integers(len(samples))), 16_000))
    server.run_jobs("maps")
    server.run_jobs_in_background("maps")

    def fetch_map() -> None:
        while "progress" in user.get(f"/projects/{project}/map", per="band"):
            pass

    report_duration("Place a project's dots", fetch_map)
    report_duration("Fetch them again", fetch_map)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        context = browser.new_context(base_url=server.url, viewport={"width": 1280, "height": 800})
        context.add_cookies(
            [{"name": LOGIN_COOKIE, "value": create_session_secret(server.backend, user.name), "url": server.url}]
        )
        context.add_init_script("localStorage.setItem('callbox.map.per', 'band')")
        page = context.new_page()
        page.goto(f"/projects/{project}/map")
        extent = page.locator(".map-extent", has_text="dots").text_content(timeout=120_000)
        median, slow = np.percentile(page.evaluate(_ZOOM), [50, 95])
        print(f"Zooming both maps, {extent}: {median:.0f} ms a frame, 95% within {slow:.0f} ms   target: smooth")
        report_duration("Select the outliers among them", page.get_by_role("button", name="Select outliers").click)
        browser.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="only check that it runs")
    small = parser.parse_args().small
    with tempfile.TemporaryDirectory() as directory:
        migrate_database(Database(Settings(data_dir=Path(directory)).database))
        with closing(AppServer(data_dir=Path(directory))) as server:
            user = server.create_user()
            measure_training(server, user, files=3 if small else 50, epochs=5 if small else 100)
            measure_project_map(server, user, points=2000 if small else 100_000)


if __name__ == "__main__":
    main()
