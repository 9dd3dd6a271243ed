"""The web app on a real port and database, inside the test process. The test decides when jobs run."""

import os
import socket
import threading
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import uvicorn
from sqlalchemy import select, update

from callbox.audio.errors import AudioError
from callbox.cli.serve import KEEP_ALIVE_S
from callbox.features.accounts import credentials, sessions, users
from callbox.features.projects.change_events import lock_project
from callbox.features.projects.tables import Project
from callbox.features.recordings.service import open_recording
from callbox.features.recordings.tables import Recording
from callbox.features.speech import tasks as speech_tasks
from callbox.jobs.tables import Job
from callbox.settings import Settings
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now
from callbox_web.app import create_app
from callbox_workers.runner import run_due_jobs
from tests.support.api_user import PASSWORD, ApiUser
from tests.support.servers import wait_until


@cache
def _get_password_hash():
    return users.hash_password(PASSWORD)


def find_silero():
    path = Path(os.environ.get("CALLBOX_SILERO_PATH", ""))
    return path if path.is_file() else None


def create_api_user(backend, url, name, *, admin=False):
    with backend.write() as session:
        user = users.add_user(session, name=name, password_hash=_get_password_hash(), is_admin=admin)
        api_user = ApiUser(url, name, credentials.issue_credential(session, kind="token", user_id=user.id)[1])
    api_user.id = user.id
    return api_user


def create_session_secret(backend, name):
    with backend.write() as session:
        return sessions.create_login_session(session, user_id=users.get_user(session, name=name).id)


class AppServer:
    def __init__(self, **settings):
        self._stack = ExitStack()
        listener = self._stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        defaults = {
            "broker_url": "memory://",
            "birdnet_path": None,
            "birdnet_url": f"{self.url}/static/no-such-model.zip",
            "silero_path": find_silero(),
            "silero_url": f"{self.url}/static/no-such-model.onnx",
            "embed_threads": 1,
        }
        self.settings = Settings(**defaults | settings)
        self.screened_project_ids = set()
        self.backend = Backend(self.settings)
        self._stack.callback(self.backend.close)
        self.app = create_app(self.backend)
        config = uvicorn.Config(self.app, log_config=None, timeout_graceful_shutdown=1, timeout_keep_alive=KEEP_ALIVE_S)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, kwargs={"sockets": [listener]}, daemon=True)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(setattr, server, "should_exit", True)
        wait_until(lambda: server.started or not thread.is_alive(), "the web app", interval_s=0.005)
        assert server.started

    def create_user(self, name="ana", *, admin=False):
        user = create_api_user(self.backend, self.url, name, admin=admin)
        user.server = self
        self._stack.callback(user.http.close)
        return user

    def run_jobs(self, *features):
        """Run the queued jobs of the main workflow, including those not yet due, as a worker would.

        Pass `features`, such as "maps", to run their jobs too; other jobs stay queued.
        """
        selected = {"projects", "recordings", "annotations", "queue", "exchange", "teams", *features}
        while self._make_due(selected):
            if not sum(run_due_jobs(self.backend, queue, timeout_s=600) for queue in ("embed", "learn")):
                break

    def screen_project(self, project_id):
        """Run the voice detector on the project's readable recordings now, without running or queueing any job."""
        self.screened_project_ids.add(project_id)
        detector = speech_tasks.load_voice_detector(self.settings)
        with self.backend.read() as session:
            readable = select(Recording).where(Recording.project_id == project_id, Recording.frames.is_not(None))
            recordings = session.scalars(readable).all()
            pending = [(row, speech_tasks.find_unscreened_channels(session, row)) for row in recordings]
        for recording, channels in pending:
            if not channels:
                continue
            with suppress(AudioError):
                audio = open_recording(self.backend, recording)
                spans = speech_tasks.detect_speech(detector, audio, channels, lambda _: None)
                with self.backend.write() as session:
                    lock_project(session, session.get_one(Project, project_id))
                    speech_tasks.store_screening(session, recording, spans)

    def run_jobs_in_background(self, *features):
        """Keep running jobs until the test ends, for a browser that waits on them."""
        stop = threading.Event()

        def run_until_stopped():
            while not stop.wait(0.1):
                self.run_jobs(*features)

        thread = threading.Thread(target=run_until_stopped, daemon=True)
        thread.start()
        self._stack.callback(thread.join)
        self._stack.callback(stop.set)

    def close(self):
        self._stack.close()

    def _make_due(self, features):
        with self.backend.read() as session:
            waiting = session.execute(select(Job.id, Job.name).where(Job.status == "queued")).all()
        due = [job.id for job in waiting if job.name.partition(".")[0] in features]
        if due:
            with self.backend.write() as session:
                session.execute(
                    update(Job).where(Job.status == "queued").values(run_after=get_utc_now().replace(year=2999))
                )
                session.execute(update(Job).where(Job.id.in_(due)).values(run_after=get_utc_now()))
        return due
