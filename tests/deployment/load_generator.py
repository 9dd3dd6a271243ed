"""Upload, annotate and answer continuously during fault injection, recording what the server acknowledged."""

import hashlib
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx

from tests.support.audio import encode_wav, synthesize_tones
from tests.support.servers import wait_until

WINDOWS_PER_UPLOAD = 4


class LoadGenerator:
    def __init__(self, user):
        self.user = user
        self.project_id = user.create_project(["Wren"])
        self.uploads, self.boxes, self.answers, self.errors = {}, [], [], []
        self._numbers = count(1)
        self._stop = threading.Event()
        self.upload()
        self._annotated_recording_id = next(iter(self.uploads))
        self._threads = ThreadPoolExecutor(3)
        intervals_s = {self._upload_with_backpressure: 1.5, self._draw_box: 0.4, self._answer_clip: 0.7}
        self._loops = [self._threads.submit(self._run_periodically, *arguments) for arguments in intervals_s.items()]

    def upload(self):
        number = next(self._numbers)
        content = encode_wav(
            synthesize_tones(3 * WINDOWS_PER_UPLOAD, (1, 2, 4000), sample_rate=16_000, seed=number), 16_000
        )
        response = self._post_json(
            f"/projects/{self.project_id}/recordings", files={"file": (f"{number}.wav", content)}
        )
        self.uploads[response["id"]] = hashlib.sha256(content).hexdigest()
        return response["id"]

    def wait_until_served(self):
        """Wait until a new upload has been acknowledged and embedded, without intervention."""
        known = set(self.uploads)

        def is_any_ready():
            with suppress(httpx.HTTPError):
                responses = [
                    self.user.http.get(f"/recordings/{recording_id}")
                    for recording_id in sorted(set(self.uploads) - known)
                ]
                return any(response.raise_for_status().json()["status"] == "ready" for response in responses)

        wait_until(is_any_ready, "the service to recover", timeout_s=240, interval_s=0.5)

    def close(self):
        self._stop.set()
        self._threads.shutdown()
        for loop in self._loops:
            loop.result()

    def assert_no_loss_or_duplicates(self):
        recordings = {item["id"]: item for item in self.user.items(f"/projects/{self.project_id}/recordings")}
        assert {item: recordings[item]["sha256"] for item in self.uploads} == self.uploads
        assert max(Counter(item["name"] for item in recordings.values()).values()) == 1

        drawn = self.user.items(f"/recordings/{self._annotated_recording_id}/annotations")
        boxes = Counter(item["low_hz"] for item in drawn if item["origin"] == "drawn")
        assert set(boxes) >= set(self.boxes) != set()
        assert max(boxes.values()) == 1

        for recording_id in {recording_id for recording_id, _ in self.answers}:
            reviews = Counter(item["start_s"] for item in self.user.items(f"/recordings/{recording_id}/reviews"))
            assert {reviews[start_s] for item, start_s in self.answers if item == recording_id} == {1}
        assert self.answers

    def _upload_with_backpressure(self):
        """On a slow machine, a backlog would otherwise grow without end."""
        progress = self.user.http.get(f"/projects/{self.project_id}/embedding").raise_for_status().json()
        if progress["processing"] < 3:
            self.upload()

    def _draw_box(self):
        box = {"start_s": 1, "end_s": 2, "low_hz": next(self._numbers), "high_hz": 7000, "label": "Wren"}
        self.boxes.append(
            self._post_json(f"/recordings/{self._annotated_recording_id}/annotations", json=box)["low_hz"]
        )

    def _answer_clip(self):
        if clip := self._post_json(f"/projects/{self.project_id}/queue/next"):
            self._post_json(f"/queue/{clip['id']}/answer", json={"present": ["Wren"] if clip["start_s"] == 0 else []})
            self.answers.append((clip["recording_id"], clip["start_s"]))

    def _post_json(self, path, **options):
        response = self.user.http.post(path, **options).raise_for_status()
        return response.json() if response.content else None

    def _run_periodically(self, action, interval_s):
        while not self._stop.wait(interval_s):
            try:
                action()
            except httpx.HTTPError as error:
                self.errors.append(error)
