"""A review that schema 0001 stored while two labels were merged makes no false absence when they are separated."""

import csv
import shutil
import subprocess

import pytest
from sqlalchemy import create_engine, text

from callbox.features.accounts import credentials, users
from callbox.settings import Settings
from tests.support.api_user import ApiUser
from tests.support.servers import find_postgres_directory
from tests.upgrades.test_released_data import open_migrated_server
from tests.upgrades.write_fixture import FIXTURES, PROJECT

MERGE = "UPDATE labels SET merged_into_id = 1, merged_at = (SELECT created_at FROM reviews WHERE id = 1) WHERE id = 2"
# Label 1 went into label 2, and that later into label 100. Schema 0001 points both at the root.
NESTED_MERGE = [
    "INSERT INTO labels (id, project_id, name, key, colour, created_at)"
    " SELECT 100, project_id, 'Bird', 'bird', colour, created_at FROM labels WHERE id = 1",
    "UPDATE labels SET merged_into_id = 100, merged_at = (SELECT created_at FROM reviews WHERE id = 1) WHERE id = 1",
    "UPDATE labels SET merged_into_id = 100, merged_at = '2099-01-01 00:00:00.000000' WHERE id = 2",
]


@pytest.mark.parametrize("statements", [[MERGE], NESTED_MERGE], ids=["direct", "nested"])
def test_reviews_made_during_a_merge_record_its_group(tmp_path, request, database_kind, statements):
    url = ""
    if database_kind == "postgres":
        url = request.getfixturevalue("postgres").create_database()
        subprocess.run(
            [find_postgres_directory() / "pg_restore", f"--dbname={url}", FIXTURES / "0.1.0/postgres.dump"], check=True
        )
    else:
        shutil.unpack_archive(FIXTURES / "0.1.0/data-folder.zip", tmp_path)
    engine = create_engine(Settings(data_dir=tmp_path, database_url=url).database)
    with engine.begin() as connection:
        for statement in statements:
            connection.execute(text(statement))
    engine.dispose()

    with open_migrated_server(tmp_path, url) as server:
        with server.backend.write() as session:
            _, token = credentials.issue_credential(
                session, kind="token", user_id=users.get_user(session, name="ana").id
            )
        ana = ApiUser(server.url, "ana", token)
        ana.post("/labels/1/separate")
        ana.post("/labels/2/separate")
        rows = csv.DictReader(ana.http.get(f"{PROJECT}/export", params={"format": "windows"}).text.splitlines())
        assert [(row["Wren"], row["Grive dorée"]) for row in rows] == [("", "1"), ("1", "0")]
