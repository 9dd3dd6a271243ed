"""An import that version 0.1.0 stored can be repeated and replaced."""

import shutil
import subprocess

from sqlalchemy import text

from callbox.features.accounts import credentials, users
from callbox.settings import Settings
from callbox.storage.database import Database
from tests.features.exchange.helpers import import_tables
from tests.support.api_user import ApiUser
from tests.support.servers import find_postgres_directory
from tests.upgrades.test_released_data import open_migrated_server
from tests.upgrades.write_fixture import FIXTURES
from tests.web.workspace.driver import rename_label

# The fixture has no import, so this turns its queue answer, a review and two clip annotations, into one.
CONVERSION = (
    "UPDATE batches SET kind = 'import', summary = '2 annotations, 1 review from table.csv' WHERE kind = 'answer'",
    "UPDATE annotations SET origin = 'import' WHERE origin = 'queue'",
    "UPDATE reviews SET origin = 'import' WHERE origin = 'queue'",
)


def test_a_released_import_is_recognised_and_replaced(database_kind, tmp_path, request):
    url = ""
    if database_kind == "postgres":
        url = request.getfixturevalue("postgres").create_database()
        dump = FIXTURES / "0.1.0/postgres.dump"
        subprocess.run([find_postgres_directory() / "pg_restore", f"--dbname={url}", dump], check=True)
    else:
        shutil.unpack_archive(FIXTURES / "0.1.0/data-folder.zip", tmp_path)
    database = Database(Settings(data_dir=tmp_path, database_url=url).database)
    with database.engine.begin() as connection:
        for statement in CONVERSION:
            connection.execute(text(statement))
    database.engine.dispose()

    with open_migrated_server(tmp_path, url) as server:
        with server.backend.write() as session:
            _, token = credentials.issue_credential(
                session, kind="token", user_id=users.get_user(session, name="ana").id
            )
        ana = ApiUser(server.url, "ana", token)
        rename_label(ana, 1, "Wren", "Winter Wren")
        report = import_tables(ana, 1, "start,end,label,extent\n3,6,Wren,clip\n", recording_id=1, replace=True)
        [correction] = report["corrections"]
        assert (report["annotations"], report["duplicates"], correction["earlier_file"]) == (0, 1, "table.csv")
        assert (correction["removed"], correction["withdrawn_reviews"]) == (1, 1)
