"""A load test: many users answer the queue at a human pace, while workers embed and retrain."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.season.browser import measure_page_answers
from benchmarks.season.project import GeneratedProject, write_real_files
from tests.support.api_user import ApiUser
from tests.support.processes import Installation

# Hearing a 3 s clip once or twice, and pressing a key.
_PACE_S = (4, 8)
_MINUTES_TO_EMBED = 900


@dataclass(frozen=True)
class LoadTestResult:
    # From sending an answer to holding the next clip, over REST and on the page.
    times_ms: list[float]
    page_ms: list[float]
    # The share of clips that no model had chosen.
    unranked: float
    # Recordings that became ready meanwhile, and that still waited at the end.
    embedded: int
    waiting: int


def run_load_test(
    installation: Installation, built: GeneratedProject, scratch: Path, *, duration_s: float
) -> LoadTestResult:
    """Time the REST clients for `duration_s`. They then continue, untimed, while a browser is timed."""
    owner = ApiUser(installation.url, built.owner.name, built.owner.token)
    write_real_files(scratch / "fresh", _MINUTES_TO_EMBED)
    owner.request_json("POST", f"/projects/{built.project_id}/folders", json={"path": str(scratch / "fresh")})
    labels = [label["name"] for label in owner.items(f"/projects/{built.project_id}/labels")]
    people = [ApiUser(installation.url, item.name, item.token) for item in built.annotators]
    ready = owner.get(f"/projects/{built.project_id}/embedding")["ready"]
    deadline, reasons, done = time.monotonic() + duration_s, [], threading.Event()

    def simulate_annotator(person: ApiUser) -> list[float]:
        rng, times_ms = random.Random(person.name), []
        time.sleep(rng.uniform(0, _PACE_S[1]))
        clip = person.post(f"/projects/{built.project_id}/queue/next")
        while not done.is_set():
            media, span = f"/recordings/{clip['recording_id']}", {"start_s": clip["start_s"], "end_s": clip["end_s"]}
            person.http.get(f"{media}/spectrogram", params=span).raise_for_status()
            person.http.get(f"{media}/audio", params=span).raise_for_status()
            time.sleep(rng.uniform(*_PACE_S))
            started, is_timed = time.perf_counter(), time.monotonic() < deadline
            person.post(f"/queue/{clip['id']}/answer", present=rng.sample(labels, rng.randint(0, 2)))
            clip = person.post(f"/projects/{built.project_id}/queue/next")
            if is_timed:
                times_ms.append(1000 * (time.perf_counter() - started))
            reasons.append(clip["reason"])
        return times_ms

    with ThreadPoolExecutor(len(people)) as threads:
        results = threads.map(simulate_annotator, people)
        try:
            time.sleep(duration_s)
            page_ms = measure_page_answers(installation.url, owner.name, built.project_id)
        finally:
            done.set()
        times_ms = [item for user_times_ms in results for item in user_times_ms]
    progress = owner.get(f"/projects/{built.project_id}/embedding")
    return LoadTestResult(
        times_ms, page_ms, reasons.count("unranked") / len(reasons), progress["ready"] - ready, progress["processing"]
    )
