"""Answers that were stored before offers had label snapshots."""

import shutil
import sqlite3
from contextlib import closing

from sqlalchemy import select

from callbox.features.queue.tables import LabelSnapshot, Offer, SecondOpinion
from callbox.storage.backup import restore_backup
from tests.upgrades.test_released_data import open_migrated_server
from tests.upgrades.write_fixture import FIXTURES

FIRST_RELEASE = min(FIXTURES.iterdir())


def test_an_answered_offer_gets_the_labels_that_its_review_checked(any_server):
    restore_backup(any_server.backend, FIRST_RELEASE / "backup.zip")

    with any_server.backend.read() as session:
        [snapshot] = session.scalars(select(LabelSnapshot).join(Offer))
        assert snapshot.label_ids == snapshot.shown_as_ids == [1, 2, 3]


def test_recreating_the_clips_table_keeps_second_opinions(tmp_path):
    shutil.unpack_archive(FIRST_RELEASE / "data-folder.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "callbox.db", isolation_level=None)) as connection:
        clip_ids = connection.execute("INSERT INTO second_opinions SELECT clip_id FROM offers RETURNING *").fetchall()

    with open_migrated_server(tmp_path) as server, server.backend.read() as session:
        assert session.execute(select(SecondOpinion.clip_id)).all() == clip_ids == [(1,)]


def test_answers_before_and_during_a_merge_get_their_own_snapshots(tmp_path):
    shutil.unpack_archive(FIRST_RELEASE / "data-folder.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "callbox.db", isolation_level=None)) as connection:
        connection.executescript("""
            INSERT INTO offers (project_id, clip_id, user_id, state, held_until, created_at, batch_id)
            SELECT project_id, 1, author_id, 'answered', created_at, created_at, batch_id FROM reviews WHERE id = 1;
            UPDATE labels SET merged_into_id = 2, merged_at = (SELECT max(created_at) FROM reviews) WHERE id = 1;
        """)

    with open_migrated_server(tmp_path) as server, server.backend.read() as session:
        shown_as_ids = session.scalars(select(LabelSnapshot.shown_as_ids).join(Offer).order_by(Offer.batch_id)).all()
        assert shown_as_ids == [[1, 2, 3], [2, 2, 3]]
