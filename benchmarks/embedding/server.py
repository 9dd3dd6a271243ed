"""A real `callbox serve`, with its Celery workers, for the benchmarks that go through it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import sources
from benchmarks.embedding.commands import build_environment
from tests.support.api_user import ApiUser
from tests.support.processes import Installation, wait_until_embedded
from tests.support.servers import Postgres


@dataclass(frozen=True)
class BenchmarkServer:
    installation: Installation
    person: ApiUser
    # The web process, and the workers by queue.
    processes: dict[str, psutil.Process]

    def upload_and_embed(self, directory: Path) -> None:
        """Upload `directory` to a new project with `callbox upload`, and wait until all of it is embedded."""
        project_id = self.person.create_project(name=directory.name, embedder="birdnet")
        login = {"CALLBOX_URL": self.installation.url, "CALLBOX_TOKEN": self.person.token}
        self.installation.run("upload", str(directory), f"--project={project_id}", **login)
        state = wait_until_embedded(self.person, project_id, timeout_s=3600)
        if state["ready"] != len(list(directory.iterdir())):
            raise SystemExit(f"Not every recording became ready: {state}")

    def cancel_waiting_jobs(self) -> None:
        """Cancel the queued jobs of earlier projects, such as map training, so that they affect no later timing."""
        for job in self.person.items("/jobs", status="queued"):
            self.person.http.post(f"/jobs/{job['id']}/cancel")

    def get_cpu_s(self) -> dict[str, float]:
        return {name: sum(process.cpu_times()[:2]) for name, process in self.processes.items()}


@contextmanager
def run_server(*, postgres: bool = False) -> Iterator[BenchmarkServer]:
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        url = stack.enter_context(closing(Postgres(durable=True))).create_database() if postgres else ""
        installation = stack.enter_context(closing(Installation(Path(directory))))
        installation.env = build_environment() | {
            "CALLBOX_DATA_DIR": str(Path(directory, "data")),
            "CALLBOX_DATABASE_URL": url,
        }
        shutil.copytree(sources.MODELS, Path(directory, "data", "models"))
        web = psutil.Process(installation.start_server().pid)
        person = installation.create_user()
        queues = {word[8:]: child for child in web.children() for word in child.cmdline() if "--queue=" in word}
        yield BenchmarkServer(installation, person, {"web": web} | queues)
