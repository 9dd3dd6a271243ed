"""Migrate a database to the schema of this version."""

from importlib import resources

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from callbox.storage.database import Database

_MIGRATION_LOCK = 0xCA11B0


class NewerDatabaseError(Exception):
    pass


def build_alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(resources.files("callbox_migrations")).replace("%", "%%"))
    return config


def list_schema_revisions() -> list[str]:
    """List the revisions of the schema, the newest first."""
    return [script.revision for script in ScriptDirectory.from_config(build_alembic_config()).walk_revisions()]


def is_schema_current(connection: Connection) -> bool:
    return MigrationContext.configure(connection).get_current_revision() == list_schema_revisions()[0]


def migrate_database(database: Database) -> None:
    """Apply the missing migrations in one transaction, one process at a time."""
    revisions = list_schema_revisions()
    with database.writing_engine.begin() as connection:
        if connection.dialect.name == "postgresql":
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        current = MigrationContext.configure(connection).get_current_revision()
        if current is not None and current not in revisions:
            raise NewerDatabaseError("This database was written by a newer Callbox. Upgrade Callbox to open it.")
        if current != revisions[0]:
            upgrade_schema(connection)


def upgrade_schema(connection: Connection, schema: str = "head") -> None:
    config = build_alembic_config()
    config.attributes["connection"] = connection
    command.upgrade(config, schema)
