"""Typed blob references are complete, and missing blobs and a changed blob store are reported."""

import io
import os
import re
import shutil
import subprocess
import sys
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import delete, text
from typer.testing import CliRunner

import callbox
from callbox.audio.io.fingerprint import compute_fingerprint
from callbox.cli.main import app
from callbox.storage.backup import MissingBlobsError, restore_backup, write_backup
from callbox.storage.blob_gc import build_reference_queries, load_referenced_keys, remove_unused_blobs
from callbox.storage.migrate import NewerDatabaseError
from callbox.storage.schema import Base
from callbox.storage.tables import BlobChunk
from tests.support.api_user import ApiUser
from tests.support.audio import encode_wav, synthesize_tones

PACKAGE_DIRECTORY = Path(callbox.__file__).parent
AUDIO = encode_wav(synthesize_tones(12, (1, 2, 3000)))


def get_referenced_keys(server):
    with server.backend.read() as session:
        return load_referenced_keys(session.connection())


def list_blob_paths(server):
    return {path.name: path for path in server.backend.blob_directory.glob("*/*")}


def create_recording(server):
    ana = server.create_user()
    project_id = ana.create_project()
    return ana, project_id, ana.get(f"/recordings/{ana.upload(project_id, AUDIO)}")


def run_command(server, *arguments, **environment):
    settings = {"CALLBOX_DATA_DIR": str(server.settings.data_dir), "CALLBOX_DATABASE_URL": server.settings.database_url}
    return CliRunner().invoke(app, list(map(str, arguments)), env=settings | environment)


def test_every_blob_that_a_feature_stores_has_a_typed_reference(server, monkeypatch):
    """A key kept only in JSON, in a job's arguments or in another blob would leave a stored blob unreferenced here."""
    calling_paths, touch_blob = set(), server.backend.blobs._touch_blob

    def record_callers(key):
        frame = sys._getframe()
        while frame := frame.f_back:
            calling_paths.add(Path(frame.f_code.co_filename))
        return touch_blob(key)

    monkeypatch.setattr(server.backend.blobs, "_touch_blob", record_callers)
    ana, project_id, recording = create_recording(server)
    project = f"/projects/{project_id}"
    ana.post(f"/recordings/{recording['id']}/annotations", start_s=1, end_s=2, label="Wren")
    ana.post(f"/recordings/{recording['id']}/reviews", start_s=0, end_s=12)
    ana.request_json(
        "POST", f"{project}/search/examples", files={"file": ("call.wav", encode_wav(synthesize_tones(1)))}
    )
    ana.post(f"{project}/versions", name="One")
    server.run_jobs()
    detector_id = ana.post(f"{project}/detectors")["id"]
    server.run_jobs("detections")
    assert ana.http.get(f"/detectors/{detector_id}/model").status_code == 202
    server.run_jobs("detections")

    assert get_referenced_keys(server) == list_blob_paths(server).keys()
    assert remove_unused_blobs(server.backend, grace=timedelta(0)) == 0
    with server.backend.read() as session:
        assert [column for column, query in build_reference_queries() if not session.scalars(query).all()] == []
    writers = {
        path
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        if re.search(r"blobs\.(put|move_file)", path.read_text("utf-8"))
    }
    # Map training takes minutes and writes the same columns as the classifier. test_model_retention.py covers it.
    not_run = {path.relative_to(PACKAGE_DIRECTORY).as_posix() for path in writers - calling_paths}
    assert not_run == {"features/maps/training/tasks.py", "storage/backup.py"}


def test_every_column_named_like_a_blob_key_is_typed(server):
    named = {str(column) for table in Base.metadata.sorted_tables for column in table.c if "blob" in column.name}
    assert named | {"recordings.sha256"} == {str(column) for column, _ in build_reference_queries()}


def test_hashes_in_notes_and_of_registered_files_are_not_references(make_server, tmp_path):
    (directory := tmp_path / "card").mkdir()
    (directory / "dawn.wav").write_bytes(AUDIO)
    server = make_server(allowed_folders=[directory])
    ana = server.create_user(admin=True)
    project_id = ana.create_project()
    ana.request_json("POST", f"/projects/{project_id}/folders", json={"path": str(directory)})
    server.run_jobs()
    (recording,) = ana.items(f"/projects/{project_id}/recordings")
    ana.post(f"/recordings/{recording['id']}/annotations", start_s=1, end_s=2, note=recording["sha256"])

    assert get_referenced_keys(server) == list_blob_paths(server).keys()
    assert run_command(server, "admin", "backup", tmp_path / "backup.zip").exit_code == 0


def test_the_clean_up_removes_nothing_under_an_unknown_schema(server):
    key = server.backend.blobs.put_bytes(b"referenced by a newer column")
    with server.backend.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(NewerDatabaseError):
        remove_unused_blobs(server.backend, grace=timedelta(0))
    assert server.backend.blobs.has(key)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(AUDIO[:-1])], ids=["deleted", "cut"])
def test_backup_and_restore_name_a_lost_blob_and_a_new_upload_repairs_it(make_server, tmp_path, damage):
    source, target = make_server(), make_server()
    ana, project_id, recording = create_recording(source)
    backup_path = tmp_path / "backup.zip"
    assert run_command(source, "admin", "backup", backup_path).exit_code == 0
    complete_backup = backup_path.read_bytes()
    damage(list_blob_paths(source)[recording["sha256"]])

    backup = run_command(source, "admin", "backup", backup_path)
    restore = run_command(target, "admin", "restore", tmp_path / "backup.incomplete.zip")

    assert backup_path.read_bytes() == complete_backup
    for result in (backup, restore):
        assert result.exit_code == 1
        assert f"recordings (id=1, project_id=1, name='dawn.wav'): sha256 {recording['sha256']}" in result.stderr
    assert run_command(target, "admin", "migrate").exit_code == 0
    restored = ApiUser(target.url, "ana", ana.token)
    known_path = f"/projects/{project_id}/recordings/known"
    assert restored.post(known_path, fingerprints=[compute_fingerprint(io.BytesIO(AUDIO))])["items"] == []
    assert restored.upload(project_id, AUDIO) == recording["id"]
    assert target.backend.blobs.read(recording["sha256"]) == AUDIO


@pytest.mark.usefixtures("postgres")
def test_a_backup_names_a_database_blob_without_its_chunks(make_server, tmp_path):
    server = make_server("postgres")
    create_recording(server)
    with server.backend.write() as session:
        session.execute(delete(BlobChunk))
    with pytest.raises(MissingBlobsError, match=r"dawn\.wav"):
        write_backup(server.backend, tmp_path / "backup.zip")


def test_a_restore_names_the_audio_that_a_released_backup_lacks(server, tmp_path):
    released_path = Path(__file__).parents[1] / "upgrades/fixtures/0.1.0/backup.zip"
    with zipfile.ZipFile(released_path) as source, zipfile.ZipFile(tmp_path / "backup.zip", "w") as target:
        for name in source.namelist():
            if not name.startswith("blobs/"):
                target.writestr(name, source.read(name))
        blob_count = len(source.namelist()) - len(target.namelist())
    with pytest.raises(MissingBlobsError, match=rf"(?s)lacks \({blob_count}\).*recordings \(id=1,"):
        restore_backup(server.backend, tmp_path / "backup.zip")


@pytest.mark.parametrize(("original", "changed"), [("folder", "database"), ("database", "folder")])
def test_a_changed_blob_store_is_refused_once_it_holds_data(make_server, database_kind, tmp_path, original, changed):
    server = make_server(database_kind, blobs=original)
    assert run_command(server, "admin", "migrate", CALLBOX_BLOBS=changed).exit_code == 0
    create_recording(server)

    for command in (["admin", "migrate"], ["worker"], ["admin", "backup", tmp_path / "backup.zip"]):
        result = run_command(server, *command, CALLBOX_BLOBS=changed)
        assert (result.exit_code, f"Set CALLBOX_BLOBS={original}." in result.stderr) == (1, True)
    assert run_command(server, "admin", "migrate", CALLBOX_BLOBS=original).exit_code == 0


def test_the_server_does_not_start_without_its_blob_directory(server):
    create_recording(server)
    shutil.rmtree(server.backend.blob_directory)
    result = subprocess.run(
        [sys.executable, "-m", "callbox", "serve", "--port", "0"],
        env=os.environ | {"CALLBOX_DATA_DIR": str(server.settings.data_dir)},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert (result.returncode, f"{server.backend.blob_directory}, does not exist" in result.stderr) == (1, True)
