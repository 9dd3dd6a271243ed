"""Time every page and list that the app's own route table has for a project, a recording or a detector."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import numpy as np
from fastapi.routing import iter_route_contexts
from sqlalchemy import event

from benchmarks.season.project import GeneratedProject
from callbox_web.middleware.authentication import LOGIN_COOKIE
from tests.support.app_server import AppServer, create_session_secret

# Files to save, what a worker computes, and what needs a choice made on another page. Other benchmarks time those.
_EXCLUDED_PATHS = re.compile(
    r"^/api/.*/(export|report|occupancy|occupancy\.csv|activity|map|learning)$|/(download|clips)$|^/api/v1/detectors/.*/model$|^/projects/.*/report$"
)
_REQUESTS = 20
_TIME_BUDGET_S = 2


@dataclass(frozen=True)
class Timing:
    status: int
    first_ms: float
    p95_ms: float
    queries: int


def measure_reads(server: AppServer, built: GeneratedProject, only: str = "") -> dict[str, Timing]:
    """A colleague draws a box before each request, so no answer comes from a cache that a change would empty."""
    cookies = {LOGIN_COOKIE: create_session_secret(server.backend, built.owner.name)}
    recordings = iter(np.random.default_rng(1).choice(built.recording_ids, 100_000).tolist())
    span = {"start_s": 0, "end_s": 10}
    commonest = {"label": built.owner.items(f"/projects/{built.project_id}/labels")[0]["name"]}
    params_by_route = {"spectrogram": span, "audio": span} | dict.fromkeys(
        ("validate", "evidence", "validation"), commonest
    )
    timings = {}
    with httpx.Client(
        base_url=server.url, cookies=cookies, timeout=600, follow_redirects=True, trust_env=False
    ) as browser:
        for path in filter(re.compile(only).search, _list_paths(server)):
            times_ms: list[float] = []
            while len(times_ms) < 2 or (len(times_ms) <= _REQUESTS and sum(times_ms[1:]) < 1000 * _TIME_BUDGET_S):
                recording_id = next(recordings)
                built.annotators[0].post(f"/recordings/{recording_id}/annotations", start_s=1, end_s=2)
                url = path.format(project_id=built.project_id, recording_id=recording_id, detector_id=built.detector_id)
                started = time.perf_counter()
                while True:
                    with _capture_queries(server) as queries:
                        response = browser.get(url, params=params_by_route.get(path.rpartition("/")[2]))
                    if response.status_code != 202:
                        break
                    # The time that a worker takes to count is part of the request's.
                    server.run_jobs()
                times_ms.append(1000 * (time.perf_counter() - started))
            timings[path] = Timing(response.status_code, times_ms[0], np.percentile(times_ms[1:], 95), len(queries))
    return timings


def _list_paths(server: AppServer) -> list[str]:
    paths = {route.path for route in iter_route_contexts(server.app.routes) if "GET" in (route.methods or ())}
    simple = {
        path
        for path in paths
        if set(re.findall(r"{(\w+)", path)) in ({"project_id"}, {"recording_id"}, {"detector_id"})
    }
    return ["/", *sorted(path for path in simple if not _EXCLUDED_PATHS.search(path))]


@contextmanager
def _capture_queries(server: AppServer) -> Iterator[list[str]]:
    queries = []

    def record_query(_connection, _cursor, statement, *_):
        # The scheduler polls the jobs table from its own thread.
        if not statement.startswith(("BEGIN", "SELECT jobs.id \n", "SELECT max(rowid)")):
            queries.append(statement)

    event.listen(server.backend.database.engine, "before_cursor_execute", record_query)
    try:
        yield queries
    finally:
        event.remove(server.backend.database.engine, "before_cursor_execute", record_query)
