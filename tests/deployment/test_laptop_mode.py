"""`callbox serve` with its own workers, under signals, crashes and hangs."""

import signal
import sqlite3
import time
from contextlib import closing

import psutil
import pytest

from tests.support.api_user import ApiUser
from tests.support.processes import wait_until_embedded
from tests.support.servers import wait_until


def find_workers(server):
    """Return the running workers of `server`, by queue."""
    workers_by_queue = {}
    for child in psutil.Process(server.pid).children(recursive=True):
        try:
            workers_by_queue |= {
                word.partition("=")[2]: child for word in child.cmdline() if word.startswith("--queue=")
            }
        except psutil.NoSuchProcess:
            continue
    return workers_by_queue


def has_exited(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def query_database(installation, sql):
    with closing(sqlite3.connect(installation.directory / "data/callbox.db", timeout=60)) as database:
        return database.execute(sql).fetchall()


def freeze_embedding_worker(installation, server, user):
    """Upload a recording, and stop the worker in the middle of it, so that the test cannot lose a race."""
    project_id = user.create_project()
    user.upload(project_id, duration_s=300)
    running = "SELECT id FROM jobs WHERE name = 'recordings.embed' AND status = 'running'"
    wait_until(lambda: query_database(installation, running), "embedding to start", interval_s=0.01)
    worker = find_workers(server)["embed"]
    worker.suspend()
    if not can_write(installation):
        worker.resume()
        return freeze_embedding_worker(installation, server, user)
    return project_id, worker


def can_write(installation):
    """A worker frozen inside a transaction would hold SQLite's lock, which no real hang does."""
    with closing(sqlite3.connect(installation.directory / "data/callbox.db", timeout=1)) as database:
        try:
            return database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return False


def assert_embedded_once(installation, user, project_id):
    state = wait_until_embedded(user, project_id)
    assert (state["ready"], state["failed"]) == (1, 0)
    in_project = f"SELECT id FROM recordings WHERE project_id = {project_id}"
    assert query_database(
        installation, f"SELECT sum(windows) FROM vector_slices WHERE recording_id IN ({in_project})"
    ) == [(100,)]


def test_ctrl_c_leaves_nothing_running_and_a_restart_finishes_the_interrupted_job(install):
    installation = install(job_lease_s=3600)
    server = installation.start_server()
    ana = installation.create_user()
    project_id, _ = freeze_embedding_worker(installation, server, ana)
    descendants = psutil.Process(server.pid).children(recursive=True)

    server.send_signal(signal.SIGINT)

    assert server.wait(60) == 0
    assert len(descendants) >= 2
    assert all(map(has_exited, descendants))
    assert "Traceback" not in server.log.read_text()
    assert query_database(installation, f"SELECT status FROM recordings WHERE project_id = {project_id}") == [
        ("processing",)
    ]

    installation.start_server()
    assert_embedded_once(installation, ApiUser(installation.url, ana.name, ana.token), project_id)


def test_a_killed_worker_is_replaced_and_its_job_is_done_without_waiting_for_the_lease(install):
    installation = install(job_lease_s=3600)
    server = installation.start_server()
    ana = installation.create_user()
    project_id, worker = freeze_embedding_worker(installation, server, ana)
    learner = find_workers(server)["learn"]

    worker.kill()

    assert_embedded_once(installation, ana, project_id)
    assert find_workers(server)["embed"].pid != worker.pid
    assert find_workers(server)["learn"].pid == learner.pid


def test_a_job_continues_after_a_suspend_that_outlasts_its_lease(install):
    installation = install(job_lease_s=10)
    server = installation.start_server()
    ana = installation.create_user()
    project_id, worker = freeze_embedding_worker(installation, server, ana)

    server.send_signal(signal.SIGSTOP)
    time.sleep(11)
    # The supervisor and the sweep both poll before the worker renews its lease.
    server.send_signal(signal.SIGCONT)
    time.sleep(1.5)
    worker.resume()

    assert_embedded_once(installation, ana, project_id)
    assert find_workers(server)["embed"].pid == worker.pid
    assert query_database(installation, "SELECT max(attempts) FROM jobs WHERE name = 'recordings.embed'") == [(1,)]


@pytest.mark.soak
def test_a_hung_worker_is_replaced_when_its_lease_runs_out(install):
    installation = install(job_lease_s=5)
    server = installation.start_server()
    ana = installation.create_user()

    project_id, worker = freeze_embedding_worker(installation, server, ana)

    assert_embedded_once(installation, ana, project_id)
    assert has_exited(worker)


@pytest.mark.parametrize(
    "ending",
    [signal.SIGKILL, *(pytest.param(number, marks=pytest.mark.soak) for number in (signal.SIGTERM, signal.SIGHUP))],
)
def test_a_second_server_is_refused_and_workers_never_outlive_theirs(install, ending):
    installation = install()
    server = installation.start_server()
    descendants = psutil.Process(server.pid).children(recursive=True)

    second = installation.run("serve", "--port=0", check=False)
    assert second.returncode == 1
    assert "running already" in second.stderr
    assert not any(map(has_exited, descendants))

    server.send_signal(ending)
    server.wait(60)
    assert len(descendants) == 2
    wait_until(lambda: all(map(has_exited, descendants)), "the workers to end")
