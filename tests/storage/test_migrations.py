import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from callbox.storage.migrate import NewerDatabaseError, migrate_database
from callbox.storage.schema import Base


def test_the_migrations_make_the_tables_that_the_code_describes(any_server):
    with any_server.backend.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_from_a_newer_version_is_refused(any_server):
    with any_server.backend.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(NewerDatabaseError, match="newer Callbox"):
        migrate_database(any_server.backend.database)
