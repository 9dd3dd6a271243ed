import threading
import zipfile
from datetime import timedelta

import pytest
import sqlalchemy as sa
from sqlalchemy import select

from callbox.jobs.readiness import record_worker_heartbeat
from callbox.jobs.scheduler import schedule_clean_up
from callbox.storage import backup
from callbox.storage.backup import BackupError, restore_backup, write_backup
from callbox.storage.blob_gc import remove_unused_blobs
from callbox.storage.schema import Base
from tests.support.api_user import ApiUser


def read_all_rows(server):
    with server.backend.database.engine.connect() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in Base.metadata.sorted_tables
            if not table.name.startswith(("blob", "data_versions"))
        }


def create_labelled_project(server):
    ana = server.create_user()
    project_id = ana.create_project(["Wren", "Robin", "Rougegorge"])
    recording_id = ana.upload(project_id)
    server.run_jobs()
    box = ana.post(f"/recordings/{recording_id}/annotations", start_s=1 / 3, end_s=2, label="Robin", note="é\n=1+1")
    ana.post(f"/batches/{box['batch_id']}/undo")
    ana.post(f"/queue/{ana.post(f'/projects/{project_id}/queue/next')['id']}/answer", present=["Wren"])
    ana.put(f"/projects/{project_id}/queue/plan", since="2026-04-01", from_time="21:00", to_time="04:00")
    with server.backend.write() as session:
        labels = Base.metadata.tables["labels"]
        session.execute(labels.update().where(labels.c.name == "Robin").values(merged_into_id=3))
    return ana, project_id, recording_id


@pytest.mark.parametrize(("source", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")])
def test_a_backup_brings_everything_to_the_other_database(make_server, tmp_path, source, target):
    old, new = make_server(source), make_server(target)
    ana, project_id, recording_id = create_labelled_project(old)
    write_backup(old.backend, tmp_path / "backup.zip")
    restore_backup(new.backend, tmp_path / "backup.zip")

    assert read_all_rows(new) == read_all_rows(old)
    moved = ApiUser(new.url, "ana", ana.token)
    audio_path = f"/recordings/{recording_id}/audio?start_s=0&end_s=1"
    assert moved.http.get(audio_path).raise_for_status().content == ana.http.get(audio_path).content
    assert moved.upload(project_id) == recording_id + 1
    new.run_jobs()
    assert moved.get(f"/projects/{project_id}/embedding")["ready"] == 2


def test_a_backup_made_while_people_annotate_is_one_consistent_moment(any_server, make_server, tmp_path):
    ana, _, recording_id = create_labelled_project(any_server)
    done = threading.Event()

    def annotate_until_done():
        while not done.is_set():
            ana.post(f"/recordings/{recording_id}/annotations", start_s=4, end_s=5, label="Wren")

    annotator = threading.Thread(target=annotate_until_done)
    annotator.start()
    write_backup(any_server.backend, tmp_path / "backup.zip")
    done.set()
    annotator.join()

    restored = make_server()
    restore_backup(restored.backend, tmp_path / "backup.zip")
    rows = read_all_rows(restored)
    assert {row.id for row in rows["batches"] if row.kind == "draw"} <= {row.batch_id for row in rows["annotations"]}
    assert len(rows["annotations"]) < len(read_all_rows(any_server)["annotations"])


def test_a_backup_reads_back_every_kind_of_column_that_there_is():
    plain = sa.Integer, sa.Float, sa.String, sa.Boolean, sa.JSON
    columns = [column for table in Base.metadata.sorted_tables for column in table.columns]
    stored = [sa.Column("copy", getattr(column.type, "impl", column.type).copy()) for column in columns]

    def is_converted(column):
        return backup._get_decoder(column).__name__ != "<lambda>"

    assert [column.type for column in stored if not isinstance(column.type, plain) and not is_converted(column)] == []


@pytest.mark.usefixtures("postgres")
def test_a_running_server_that_runs_housekeeping_meanwhile_does_not_stop_a_restore(make_server, tmp_path, monkeypatch):
    old, new = make_server(), make_server("postgres")
    ana, project_id, _ = create_labelled_project(old)
    restore_blobs = backup._restore_blobs

    def run_housekeeping(backend):
        schedule_clean_up(backend)
        with backend.write() as session:
            record_worker_heartbeat(session, "embed")

    run_housekeeping(old.backend)
    write_backup(old.backend, tmp_path / "backup.zip")
    monkeypatch.setattr(backup, "_restore_blobs", lambda *args: (restore_blobs(*args), run_housekeeping(new.backend)))
    restore_backup(new.backend, tmp_path / "backup.zip")

    assert ApiUser(new.url, "ana", ana.token).get(f"/projects/{project_id}/embedding")["ready"] == 1


def test_an_empty_installation_does_not_replace_a_backup(server, tmp_path):
    (path := tmp_path / "backup.zip").write_bytes(b"a season")
    with pytest.raises(BackupError, match="no accounts or projects"):
        write_backup(server.backend, path)
    assert path.read_bytes() == b"a season"


def test_a_restore_never_overwrites_and_a_damaged_backup_restores_nothing(make_server, tmp_path):
    old, new = make_server(), make_server()
    create_labelled_project(old)
    whole, cut, altered = (tmp_path / name for name in ("whole.zip", "cut.zip", "altered.zip"))
    write_backup(old.backend, whole)
    cut.write_bytes(whole.read_bytes()[:-2000])
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(altered, "w") as target:
        for name in source.namelist():
            target.writestr(name, b"noise" if name.startswith("blobs/") else source.read(name))
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(garbled := tmp_path / "garbled.zip", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name)[: -9 if name == "tables/labels.jsonl" else None])

    with pytest.raises(BackupError, match="already"):
        restore_backup(old.backend, whole)
    for damaged in (cut, altered, garbled):
        with pytest.raises(BackupError, match=r"whole|damaged"):
            restore_backup(new.backend, damaged)
        assert read_all_rows(new)["users"] == []
    restore_backup(new.backend, whole)
    assert read_all_rows(new) == read_all_rows(old)


def test_only_blobs_that_nothing_refers_to_and_that_are_old_are_removed(any_server, tmp_path):
    ana, _, recording_id = create_labelled_project(any_server)
    blobs = any_server.backend.blobs
    stray = blobs.put_bytes(b"left behind")

    assert remove_unused_blobs(any_server.backend) == 0
    assert remove_unused_blobs(any_server.backend, grace=timedelta(0)) == len(b"left behind")
    assert not blobs.has(stray)
    assert blobs.has(ana.get(f"/recordings/{recording_id}")["sha256"])
    assert blobs.read(blobs.put_bytes(b"left behind")) == b"left behind"
