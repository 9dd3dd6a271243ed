"""The recording page with 5,000 boxes, and on a 12-hour file: `python -m benchmarks.panning [--quick]`."""

import shutil
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

from callbox.features.accounts.credentials import authenticate_secret
from callbox.features.annotations.history.service import start_batch
from callbox.features.annotations.service import AnnotationDraft, add_annotations
from callbox.features.recordings.service import get_recording
from callbox.settings import Settings
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database
from callbox_web.middleware.authentication import LOGIN_COOKIE
from tests.support.app_server import AppServer, create_session_secret
from tests.support.audio import synthesize_tones

QUICK = "--quick" in sys.argv
BOXES, FRAMES = 5000, 60 if QUICK else 240
RATE, HOURS = 16_000, 2 if QUICK else 12

# Pans the view in every frame, and returns the intervals between frames in milliseconds.
PAN = """async ([span_s, frames]) => {
  const { whenWorkspace } = await import("/static/workspace/context.js");
  const { spectrogram } = await new Promise(whenWorkspace);
  await new Promise((shown) => {
    spectrogram.on("shown", shown);
    spectrogram.setView({ start_s: 0, end_s: span_s });
  });
  const times = [];
  for (let frame = 0; frame <= frames; frame++) {
    spectrogram.setView(spectrogram.viewport.movedInTime({ shift: frame % 80 < 40 ? -4 : 4 }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, index) => time - times[index]);
}"""


def add_recording(user, project_id, path):
    """Upload hours of noise with a 20 ms call in each ten minutes."""
    ten_minutes = synthesize_tones(600, (300, 300.02, 4000), sample_rate=RATE)
    with soundfile.SoundFile(path, "w", RATE, 1, "PCM_16") as file:
        for _ in range(6 * HOURS):
            file.write(ten_minutes)
    with path.open("rb") as file:
        return user.upload(project_id, file)


def add_boxes(server, user, recording_id):
    """Spread them over the first hour."""
    random = np.random.default_rng(0)
    drafts = [
        AnnotationDraft(start_s, start_s + length_s, low_hz, low_hz + 1500, f"Species {number % 30}")
        for number, (start_s, length_s, low_hz) in enumerate(
            random.uniform((0, 0.2, 500), (3600, 3, 6000), (BOXES, 3)).tolist()
        )
    ]
    with server.backend.write() as session:
        actor = authenticate_secret(session, kind="token", secret=user.token)
        recording, project = get_recording(session, actor=actor, recording_id=recording_id, role="annotator")
        batch = start_batch(session, actor=actor, project=project, kind="draw")
        add_annotations(session, batch, project, recording, drafts)


def measure_until_selector(page, action, selector):
    start_time = time.perf_counter()
    action()
    page.wait_for_selector(selector, state="attached", timeout=600_000)
    return time.perf_counter() - start_time


def main():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        migrate_database(Database(Settings(data_dir=directory, database_url="").database))
        with closing(AppServer(data_dir=directory, database_url="")) as server, sync_playwright() as playwright:
            user = server.create_user()
            recording_id = add_recording(user, user.create_project(), directory / "long.wav")
            add_boxes(server, user, recording_id)
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            page = browser.new_page(viewport={"width": 1600, "height": 900})
            cookie = {
                "name": LOGIN_COOKIE,
                "value": create_session_secret(server.backend, user.name),
                "url": server.url,
            }
            page.context.add_cookies([cookie])
            measure_page(page, f"{server.url}/recordings/{recording_id}")


def measure_page(page, url):
    painted, whole = ".spectrogram-plot[aria-busy=false]", f"{url}?start_s=0&end_s={3600 * HOURS}"
    print(f"{HOURS} hours at {RATE} Hz with {BOXES} boxes, no overview computed beforehand")
    views = {
        "First view painted:": url,
        "Whole file, first time:": whole,
        "Whole file, overview cached:": f"{whole}&fresh",
    }
    for title, view_url in views.items():
        print(f"{title:28} {measure_until_selector(page, partial(page.goto, view_url), painted):.2f} s")
    page.wait_for_selector(".box-table tbody tr")

    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def get_busy_s():
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    print("Panning, without a GPU (target: a median frame of 16.7 ms, and 95% within 34 ms)")
    for span_s in (10, 180, 3700):
        before_s = get_busy_s()
        median, slow = np.percentile(page.evaluate(PAN, [span_s, FRAMES]), [50, 95])
        print(
            f"{span_s:5} s, about {min(BOXES, round(BOXES * span_s / 3600)):4} boxes in view: median {median:.1f} ms, "
            f"95% within {slow:.1f} ms, main thread CPU {(get_busy_s() - before_s) * 1e3 / FRAMES:.1f} ms a frame"
        )


if __name__ == "__main__":
    main()
