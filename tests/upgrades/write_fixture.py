"""Store what this version writes, for every later one to open: `python -m tests.upgrades.write_fixture`.

Run it once for each release that changes a stored format. Never rewrite an older fixture.
"""

import json
import shutil
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import delete

from callbox.jobs.tables import Job
from callbox.settings import Settings
from callbox.storage.backup import write_backup
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database
from callbox_workers.runner import run_due_jobs
from tests.support.app_server import AppServer
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.servers import Postgres, find_postgres_directory

FIXTURES = Path(__file__).parent / "fixtures"
PROJECT = "/projects/1"
LISTS = [
    *("/projects", f"{PROJECT}/labels", f"{PROJECT}/members", f"{PROJECT}/recordings", f"{PROJECT}/sites"),
    *(f"{PROJECT}/history", "/recordings/1/annotations", "/recordings/1/reviews", "/annotations/1/history"),
]


def create_sample_data(server):
    """Create a sample of each kind of user data, on synthetic audio. No model is trained, so none is stored."""
    ana, bo = server.create_user("ana", admin=True), server.create_user("bo")
    ana.add_screened_member(ana.create_project(["Wren", "Grive dorée", "=1+1"]), bo)
    audio = encode_wav(synthesize_tones(6, (1, 2, 600), sample_rate=2000), 2000)
    ana.upload(1, audio, name="Marsh/20260514_050000.wav")
    run_due_jobs(server.backend, "embed", timeout_s=60)
    box = {"start_s": 1, "end_s": 2, "low_hz": 500, "high_hz": 700}
    ana.post("/recordings/1/annotations", **box, label="Wren", note="first\nline", call_type="song")
    bo.patch("/annotations/1", version=1, label="Grive dorée")
    ana.post(f"/batches/{ana.post('/recordings/1/annotations', **box, label='=1+1', sure=False)['batch_id']}/undo")
    ana.post("/recordings/1/reviews", start_s=0, end_s=3)
    ana.post("/recordings/1/decisions", start_s=3, end_s=6, label="Grive dorée", present=False)
    bo.post(f"/queue/{bo.post(f'{PROJECT}/queue/next')['id']}/answer", present=["Wren"], unsure=["=1+1"])
    with server.backend.write() as session:
        # They name the host that ran them.
        session.execute(delete(Job))
    windows = ana.http.get(f"{PROJECT}/export", params={"format": "windows"}).raise_for_status().text
    return {"lists": {path: ana.items(path) for path in LISTS}, "windows": windows}


def write_installation(directory, name, data_dir, database_url=""):
    data_dir.mkdir()
    migrate_database(Database(Settings(data_dir=data_dir, database_url=database_url).database))
    with closing(AppServer(data_dir=data_dir, database_url=database_url)) as server:
        (directory / f"{name}.json").write_text(json.dumps(create_sample_data(server), ensure_ascii=False))
        if not database_url:
            write_backup(server.backend, directory / "backup.zip")
            with closing(server.backend.database.engine.raw_connection()) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    target = FIXTURES / version("callbox")
    target.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, closing(Postgres()) as postgres:
        laptop = Path(scratch, "laptop")
        write_installation(target, "laptop", laptop)
        shutil.rmtree(laptop / "cache", ignore_errors=True)
        shutil.make_archive(target / "data-folder", "zip", laptop)
        url = postgres.create_database()
        write_installation(target, "team", Path(scratch, "team"), url)
        dump = ["--format=custom", "--no-owner", f"--file={target / 'postgres.dump'}", url]
        subprocess.run([find_postgres_directory() / "pg_dump", *dump], check=True)
