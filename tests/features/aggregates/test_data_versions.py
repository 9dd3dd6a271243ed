"""Data versions change with the rows that they cover, and the memory cache follows them."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import delete, insert, text, update

from callbox.features.aggregates.recording_index import get_recording_index
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.features.speech.tables import Speech
from callbox.learning.detection.merging import from_spans
from callbox.learning.detection.muting import find_muting_changes
from callbox.storage import memory_cache
from callbox.storage.backup import restore_backup, write_backup
from callbox.storage.memory_cache import CacheEntry, DataVersions, load_data_versions

_recording_numbers = count()


def insert_recordings(session, project_id, row_count):
    columns = {"project_id": project_id, "size": 1, "duration_s": 10.0}
    rows = [columns | {"name": f"{next(_recording_numbers)}.wav"} for _ in range(row_count)]
    return session.scalars(insert(Recording).returning(Recording.id), rows).all()


def create_project(server):
    project_id = server.create_user().create_project()
    with server.backend.write() as session:
        return project_id, insert_recordings(session, project_id, 3)


def read_versions(server, project_id):
    with server.backend.read() as session:
        return load_data_versions(session, project_id)


def list_increased(before, after):
    assert all(old <= new for old, new in zip(before, after, strict=True))
    return [name for name in DataVersions._fields if getattr(after, name) > getattr(before, name)]


def get_index(session, project_id):
    return get_recording_index(session, session.get_one(Project, project_id))


def read_index(server, project_id):
    with server.backend.read() as session:
        return get_index(session, project_id)


def test_each_kind_of_statement_increases_only_the_versions_that_cover_it(any_server):
    project_id, ids = create_project(any_server)
    other_id = any_server.create_user("bo").create_project()
    speech = {"project_id": project_id, "recording_id": ids[0], "start_s": 1, "end_s": 2}
    for statement, parameters, expected in [
        (insert(Recording), [{"project_id": project_id, "name": "a", "size": 1}] * 2, ["recordings", "membership"]),
        (update(Recording), [{"id": id_, "missing": True} for id_ in ids], ["recordings"]),
        (text("UPDATE recordings SET name = 'b'"), None, ["recordings"]),
        (update(Recording).where(Recording.id < 0).values(missing=False), None, []),
        (insert(Speech), [speech] * 2, ["speech"]),
        (update(Speech).values(cleared=True), None, ["speech"]),
        # The speech spans are deleted by the foreign key's cascade.
        (delete(Recording).where(Recording.id == ids[0]), None, ["recordings", "membership", "speech"]),
    ]:
        before = read_versions(any_server, project_id)
        with any_server.backend.write() as session:
            session.execute(statement, parameters)
        assert list_increased(before, read_versions(any_server, project_id)) == expected, statement
    assert read_versions(any_server, other_id) == DataVersions()


def test_the_trash_increases_the_versions_of_both_projects_and_a_purge_deletes_them(any_team):
    team = any_team
    team.ana.post(f"{team.recording}/speech", start_s=1, end_s=2)
    initial = read_versions(team.server, team.project_id)
    item_id = team.ana.delete(team.recording)["id"]
    trashed = read_versions(team.server, team.project_id)
    assert all(read_versions(team.server, item_id))
    assert not len(read_index(team.server, team.project_id).ids)
    team.ana.post(f"/bin/{item_id}/restore")
    restored = read_versions(team.server, team.project_id)
    assert list_increased(initial, trashed) == list_increased(trashed, restored) == list(DataVersions._fields)
    assert len(read_index(team.server, team.project_id).muted) == 1
    assert read_versions(team.server, item_id) == DataVersions()


def test_concurrent_writers_do_not_wait_and_each_commit_increases_the_version(make_server):
    server = make_server("postgres")
    project_id, ids = create_project(server)
    initial = read_versions(server, project_id)
    with server.backend.write() as first:
        first.execute(update(Recording).filter_by(id=ids[0]).values(missing=True))
        with server.backend.write() as second:
            second.execute(text("SET LOCAL lock_timeout = '2s'"))
            second.execute(update(Recording).filter_by(id=ids[1]).values(missing=True))
            assert read_versions(server, project_id) == initial
        intermediate = read_versions(server, project_id)
    assert initial.recordings < intermediate.recordings < read_versions(server, project_id).recordings


def test_a_read_of_an_older_snapshot_neither_gets_nor_leaves_the_wrong_index(any_server):
    project_id, ids = create_project(any_server)
    with any_server.backend.read() as older:
        older.get_one(Project, project_id)
        with any_server.backend.write() as session:
            insert_recordings(session, project_id, 1)
        assert len(read_index(any_server, project_id).ids) == 4
        assert get_index(older, project_id).ids.tolist() == sorted(ids)
    assert len(read_index(any_server, project_id).ids) == 4


def test_an_index_from_a_rolled_back_transaction_is_not_shared(any_server):
    project_id, _ = create_project(any_server)
    with any_server.backend.write() as session:
        insert_recordings(session, project_id, 1)
        uncommitted = get_index(session, project_id)
        session.rollback()
    with any_server.backend.write() as session:
        session.execute(delete(Recording).filter_by(id=int(uncommitted.ids[0])))
    assert read_versions(any_server, project_id) == uncommitted.version
    assert len(read_index(any_server, project_id).ids) == 2


def test_speech_invalidates_the_index_only_while_it_is_muted(server):
    project_id, ids = create_project(server)
    indexes = []
    for statement in (
        update(Project).values(mute_speech=False),
        insert(Speech).values(project_id=project_id, recording_id=ids[0], start_s=1, end_s=2),
        update(Project).values(mute_speech=True),
    ):
        with server.backend.write() as session:
            session.execute(statement)
        indexes.append(read_index(server, project_id))
    assert indexes[0] is indexes[1]
    assert [len(index.muted) for index in indexes] == [0, 0, 1]


@pytest.mark.parametrize(("source", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")])
def test_a_restored_backup_repeats_no_version_and_keeps_counting(make_server, tmp_path, source, target):
    old, new = make_server(source), make_server(target)
    project_id, _ = create_project(old)
    write_backup(old.backend, tmp_path / "backup.zip")
    for _ in range(5):
        with old.backend.write() as session:
            insert_recordings(session, project_id, 1)
    restore_backup(new.backend, tmp_path / "backup.zip")
    restored = read_versions(new, project_id)
    assert list_increased(read_versions(old, project_id), restored) == ["recordings", "membership"]
    with new.backend.write() as session:
        insert_recordings(session, project_id, 1)
    assert list_increased(restored, read_versions(new, project_id)) == ["recordings", "membership"]


def test_the_least_recently_used_entry_is_evicted_and_an_oversized_value_is_not_stored(server):
    def build_array(share):
        return np.broadcast_to(np.uint8(0), int(share * memory_cache.MAX_BYTES))

    with server.backend.read() as session:
        entries = [CacheEntry(session, Project(id=1), index) for index in range(4)]
        entries[0].put(1, build_array(0.4))
        entries[1].put(1, build_array(0.4))
        entries[0].get(1)
        entries[2].put(1, build_array(0.4))
        entries[3].put(1, build_array(1.1))
        assert [entry.get(1) is not None for entry in entries] == [True, False, True, False]


_SPANS = st.sets(st.tuples(st.integers(1, 4), st.integers(0, 1), st.integers(2, 3)))


@given(_SPANS, _SPANS)
def test_muting_changes_are_the_recordings_with_a_span_on_one_side_only(old, new):
    changed_ids = find_muting_changes(from_spans(old), from_spans(new))
    assert set(changed_ids.tolist()) == {recording_id for recording_id, _, _ in old ^ new}
