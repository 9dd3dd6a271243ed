"""Fault injection under load: every acknowledged write survives, none is duplicated, and the service recovers."""

import io
import random
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
import soundfile

from callbox.jobs.notifier import NOTIFY_TASK, create_celery_app
from tests.deployment.compose import ComposeStack
from tests.deployment.load_generator import WINDOWS_PER_UPLOAD, LoadGenerator
from tests.deployment.services import LaptopService, TeamService, execute_sql
from tests.support.audio import synthesize_tones
from tests.support.processes import Installation
from tests.support.servers import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux to limit another process's files")

POISON = b"This ending crashes the decoder."
# No real file is known to crash FFmpeg, so the test's own workers are given a decoder that dies on this one.
CRASHING_DECODER = f"""
import os, sys

if "worker" in sys.orig_argv or "billiard" in " ".join(sys.orig_argv):
    from callbox.audio.io import decoder as module

    def decode_audio(original, copy, real=module.decode_audio):
        if original.read().endswith({POISON!r}):
            os.kill(os.getpid(), 9)
        original.seek(0)
        return real(original, copy)

    module.decode_audio = decode_audio
"""


@contextmanager
def start_service(mode, directory):
    if mode == "laptop":
        with closing(Installation(directory / "laptop")) as installation:
            yield LaptopService(installation)
    else:
        with closing(
            ComposeStack(CALLBOX_BIRDNET_PATH=str(directory / "no-birdnet"), CALLBOX_JOB_LEASE_S="8")
        ) as stack:
            yield TeamService(stack)


@pytest.fixture(params=["laptop", "team"])
def service(request, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(CRASHING_DECODER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with start_service(request.param, tmp_path) as running:
        yield running


@pytest.fixture
def small_disk(monkeypatch):
    """Mount a small file system, which also holds all temporary files."""
    with tempfile.TemporaryDirectory() as directory:
        if subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=500m", "tmpfs", directory], capture_output=True
        ).returncode:
            pytest.skip("needs the right to mount a file system")
        monkeypatch.setattr(tempfile, "tempdir", directory)
        monkeypatch.setenv("TMPDIR", directory)
        yield Path(directory)
        subprocess.run(["umount", "--lazy", directory], check=True)


def send_duplicate_messages(service):
    """Duplicate the broker's messages, and requeue the finished jobs."""
    execute_sql(service, "UPDATE jobs SET status = 'queued', attempts = 0 WHERE status = 'done'")
    with create_celery_app(service.settings.broker) as app:
        for queue in ["embed", "learn"] * 2:
            app.send_task(NOTIFY_TASK, args=[queue], queue=queue, task_id=f"{queue}-twice")


def fill_disk(service):
    """For four seconds, no process of Callbox can write a byte to any file."""
    for limit, pause_s in (0, 4), (psutil.RLIM_INFINITY, 0):
        for process in service.list_processes():
            with suppress(psutil.NoSuchProcess):
                process.rlimit(psutil.RLIMIT_FSIZE, (limit, psutil.RLIM_INFINITY))
        time.sleep(pause_s)


def upload_crashing_file(service, load):
    soundfile.write(file := io.BytesIO(), synthesize_tones(1), 22_050, format="MP3")
    recording_id = service.user.upload(load.project_id, file.getvalue() + POISON, name="poison.mp3")

    def has_ended():
        recording = service.user.get(f"/recordings/{recording_id}")
        return recording if recording["status"] != "processing" else None

    assert "crashed" in wait_until(has_ended, "the poisoned file to fail", timeout_s=300, interval_s=0.5)["problem"]


def wait_until_every_job_ends(service):
    unfinished = []

    def has_ended():
        # After a small change, the map's next refresh is deliberately delayed by ten minutes.
        execute_sql(service, "UPDATE jobs SET run_after = created_at WHERE status = 'queued' AND started_at IS NULL")
        unfinished[:] = execute_sql(service, "SELECT * FROM jobs WHERE status IN ('queued', 'running')")
        return not unfinished

    try:
        wait_until(has_ended, "every job to end", timeout_s=300, interval_s=0.5)
    finally:
        print("Unfinished:", unfinished)


def check_recovery(service, load, *, failing):
    wait_until_every_job_ends(service)
    load.assert_no_loss_or_duplicates()
    failed = service.user.items("/jobs", status="failed")
    assert [job["recording"] for job in failed] == failing, failed
    windows = dict(execute_sql(service, "SELECT recording_id, sum(windows) FROM vector_slices GROUP BY recording_id"))
    assert {windows.get(recording_id) for recording_id in load.uploads} == {WINDOWS_PER_UPLOAD}
    assert execute_sql(service, "SELECT count(*) FROM model_versions") != [(0,)]
    assert service.user.http.get(service.user.http.base_url.join("/readyz")).status_code == 200


@pytest.mark.parametrize("rounds", [1, pytest.param(4, marks=[pytest.mark.soak, pytest.mark.timeout(3600)])])
def test_no_fault_loses_or_doubles_work_and_the_service_recovers_by_itself(service, rounds):
    faults = [*service.faults, partial(send_duplicate_messages, service), partial(fill_disk, service)] * rounds
    rng = random.Random(rounds)
    rng.shuffle(faults)
    with closing(LoadGenerator(service.user)) as load:
        load.wait_until_served()
        for fault in faults:
            time.sleep(rng.random())
            print(time.strftime("%X"), fault)
            fault()
            load.wait_until_served()
        upload_crashing_file(service, load)
        load.wait_until_served()

    check_recovery(service, load, failing=["poison.mp3"])


@pytest.mark.soak
@pytest.mark.parametrize("mode", ["laptop", "team"])
def test_a_disk_that_is_really_full_under_the_database_loses_nothing(mode, small_disk):
    with start_service(mode, small_disk) as service:
        with closing(LoadGenerator(service.user)) as load:
            load.wait_until_served()
            with (small_disk / "ballast").open("wb", buffering=0) as ballast:
                # Also fill any space that the service frees.
                for _ in range(200):
                    with suppress(OSError):
                        while ballast.write(bytes(65_536)):
                            pass
                    time.sleep(0.1)
            assert load.errors
            (small_disk / "ballast").unlink()
            service.start_exited_processes()
            load.wait_until_served()
        check_recovery(service, load, failing=[])
