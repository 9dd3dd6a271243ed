"""Search, detection and reports on 1,000 hours, through a real server: `python -m benchmarks.search.speed`."""

import argparse
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import numpy as np

from benchmarks import datasets, sources
from benchmarks.embedding.server import BenchmarkServer, run_server
from benchmarks.search.printing import print_header, print_row
from benchmarks.search.quality import load_powdermill_corpus
from benchmarks.search.season import add_season
from callbox.audio.io.reader import open_file
from callbox.features.embeddings.matrix import load_project_embeddings
from callbox.features.projects.tables import Project
from callbox.learning.search.query_embedding import QueryBox, embed_box
from callbox.learning.search.ranking import build_query_model
from callbox.settings import Settings
from callbox.storage.backend import Backend
from tests.support.processes import wait_until_embedded
from tests.support.servers import wait_until

SEARCH_TARGET_S, DETECT_TARGET_S = 0.5, 5
COUNT = 100


def report_durations(
    server: BenchmarkServer, title: str, calls: list[Callable[[], object]], target_s: float | None = None
) -> None:
    cpu_s, times_s = sum(server.get_cpu_s().values()), []
    for call in calls:
        start_time = time.perf_counter()
        call()
        times_s.append(time.perf_counter() - start_time)
    cpu_s = (sum(server.get_cpu_s().values()) - cpu_s) / len(calls)
    print_row(title, f"{np.median(times_s):.2f} s", f"{cpu_s:.2f} s", f"{target_s} s" if target_s else "")


def rank_exactly(backend: Backend, project_id: int, recording_id: int, box: QueryBox) -> list[tuple[int, float]]:
    """Rank by the same query with plain NumPy in float64."""
    with backend.read() as session:
        matrix = load_project_embeddings(backend, session.get_one(Project, project_id))
    with open_file(load_powdermill_corpus().paths[0]) as audio:
        query_vectors = embed_box(audio, sources.load_birdnet(), matrix.grid, box)
    query_rows = matrix.recordings[recording_id].rows[int(box.start_s // 3) : int(box.end_s // 3) + 1]
    weights = (
        build_query_model(query_vectors, matrix.vectors, live=matrix.live, source_rows=query_rows)
        .weights[:, 0]
        .astype(np.float64)
    )
    blocks = range(0, len(matrix.vectors), 2048)
    scores = np.concatenate([matrix.vectors[first : first + 2048].astype(np.float64) @ weights for first in blocks])
    scores[query_rows.start : query_rows.stop] = -np.inf
    return [(window.recording_id, window.start_s) for window in map(matrix.get_window, np.argsort(-scores)[:COUNT])]


def main(hours: int, minutes_each: int) -> None:
    chorus = load_powdermill_corpus()
    boxes = [item.box for item in chorus.queries if item.file == 0 and item.box.end_s - item.box.start_s < 3][:9]
    with (
        run_server() as server,
        closing(Backend(Settings(data_dir=server.installation.directory / "data"))) as backend,
    ):
        user = server.person
        project_id = user.create_project(datasets.get_label_names(), embedder="birdnet")
        project_path = f"/projects/{project_id}"
        recording_id = user.upload(project_id, chorus.paths[0].read_bytes(), name="chorus.mp3")
        wait_until_embedded(user, project_id)
        wait_until(lambda: user.items(f"{project_path}/models"), "the first training", 300, interval_s=0.2)
        label_ids = [label["id"] for label in user.items(f"{project_path}/labels")]
        model_id = add_season(backend, project_id, label_ids, hours=hours, minutes_each=minutes_each)

        def run_search(box: QueryBox | None, **more: object) -> list[dict]:
            body = (vars(box) | {"recording_id": recording_id} if box else {}) | {"count": COUNT} | more
            while (response := user.http.post(f"{project_path}/search", json=body)).status_code == 202:
                pass
            return response.raise_for_status().json()["items"]

        def run_detector() -> None:
            job = user.post(f"{project_path}/detectors", model_id=model_id)["job"]
            while job["status"] != "done":
                if job["problem"]:
                    raise SystemExit(job["problem"])
                time.sleep(0.05)
                job = user.get(f"/jobs/{job['id']}")

        print(f"{hours * 1200:,} windows in recordings of {minutes_each} min.\n")
        print_header("Step", "Median", "CPU", "Target")
        report_durations(server, "First search, which builds the worker's pool", [partial(run_search, boxes[0])])
        report_durations(server, "Search from a box", [partial(run_search, box) for box in boxes], SEARCH_TARGET_S)
        results = run_search(boxes[0])
        clips = [{name: clip[name] for name in ("recording_id", "start_s", "end_s")} for clip in results]
        report_durations(
            server,
            "The same with 24 answers",
            [partial(run_search, box, yes=clips[:12], no=clips[12:24]) for box in boxes[:3]],
        )
        report_durations(
            server,
            "The same from 04:00 to 08:00",
            [partial(run_search, box, from_time="04:00", to_time="08:00") for box in boxes[:3]],
        )
        report_durations(
            server, "Search by name", [partial(run_search, None, species="Eurasian Wren")] * 3, SEARCH_TARGET_S
        )
        report_durations(server, f"Score {len(label_ids)} labels, merge and store", [run_detector], DETECT_TARGET_S)

        detector = user.items(f"{project_path}/detectors")[0]["id"]
        scope = {"basis": "machine", "detector_id": detector, "min_score": 0.9, "label": datasets.get_label_names()[0]}
        for title, path, params in (
            ("Results page", f"{project_path}/results", {}),
            ("Activity page", f"{project_path}/activity", scope),
            ("Occupancy page", f"{project_path}/occupancy", scope),
            ("Report", f"{project_path}/report", scope),
            ("One recording's detections", f"/api/v1/recordings/{recording_id}/detections", {}),
            ("Detections from 0.9 as CSV", f"/api/v1/detectors/{detector}/export", {"min_score": 0.9}),
        ):
            request = user.http.build_request("GET", server.installation.url + path, params=params)
            report_durations(server, title, [lambda request=request: user.http.send(request).raise_for_status()])
        report_durations(
            server, "Draw a sample", [partial(user.post, f"/detectors/{detector}/validation", label=scope["label"])]
        )
        print(
            f"\nDetections stored: {sum(item['detections'] for item in user.items(f'/detectors/{detector}/labels')):,}"
        )
        same = [(clip["recording_id"], clip["start_s"]) for clip in results] == rank_exactly(
            backend, project_id, recording_id, boxes[0]
        )
        print(f"The best {COUNT}, in order, equal exact search in float64: {same}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=1000)
    parser.add_argument("--minutes-each", type=int, default=10)
    main(**vars(parser.parse_args()))
