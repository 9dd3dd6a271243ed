"""The data that each released version stored is intact in this version."""

import json
import shutil
import subprocess
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from callbox.features.accounts import credentials, sessions, users
from callbox.settings import Settings
from callbox.storage.backup import restore_backup
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database
from callbox.storage.schema import Base
from tests.support.api_user import PASSWORD, ApiUser
from tests.support.app_server import AppServer
from tests.support.servers import find_postgres_directory
from tests.upgrades.write_fixture import FIXTURES, PROJECT

pytestmark = pytest.mark.parametrize("fixture", sorted(FIXTURES.iterdir()), ids=lambda directory: directory.name)


def open_migrated_server(data_dir, database_url=""):
    migrate_database(Database(Settings(data_dir=data_dir, database_url=database_url).database))
    return closing(AppServer(data_dir=data_dir, database_url=database_url))


def assert_data_intact(server, expected_path):
    """Later versions may add fields, but each one that was there must hold what it held."""
    expected = json.loads(expected_path.read_text())
    assert sessions.log_in(server.backend, name="bo", password=PASSWORD, address="")
    with server.backend.write() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
        _, token = credentials.issue_credential(session, kind="token", user_id=users.get_user(session, name="ana").id)
    ana = ApiUser(server.url, "ana", token)
    for path, items in expected["lists"].items():
        assert [
            {name: actual[name] for name in stored} for actual, stored in zip(ana.items(path), items, strict=True)
        ] == items
    assert ana.http.get(f"{PROJECT}/export", params={"format": "windows"}).text == expected["windows"]
    assert ana.http.get("/recordings/1/audio", params={"start_s": 0, "end_s": 1}).content.startswith(b"RIFF")
    assert ana.http.get(f"{PROJECT}/export", params={"format": "embeddings"}).raise_for_status().content
    assert ana.post("/recordings/1/annotations", start_s=4, end_s=5, label="Wren")["id"] > 4


def test_a_data_directory_opens_whole(fixture, tmp_path):
    shutil.unpack_archive(fixture / "data-folder.zip", tmp_path)
    with open_migrated_server(tmp_path) as server:
        assert_data_intact(server, fixture / "laptop.json")


def test_a_postgres_dump_opens_whole(fixture, tmp_path, postgres):
    url = postgres.create_database()
    subprocess.run([find_postgres_directory() / "pg_restore", f"--dbname={url}", fixture / "postgres.dump"], check=True)
    with open_migrated_server(tmp_path, url) as server:
        assert_data_intact(server, fixture / "team.json")


def test_a_backup_restores_whole(fixture, any_server):
    restore_backup(any_server.backend, fixture / "backup.zip")
    assert_data_intact(any_server, fixture / "laptop.json")
