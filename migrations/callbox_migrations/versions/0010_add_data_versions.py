"""Add the data versions, and the triggers that increment them

On SQLite, a later migration that rebuilds `recordings`, `speech` or `projects` must create their triggers again.
"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

# Each version's table and events. Every version also counts a row that moves between projects, in both.
_VERSIONS = {
    "recordings": ("recordings", ["insert", "update", "delete"]),
    "membership": ("recordings", ["insert", "delete"]),
    "speech": ("speech", ["insert", "update", "delete"]),
}
_CHANGED_ROW = {"insert": "NEW", "update": "NEW", "delete": "OLD"}
# A counter starts at the time in microseconds, so a restored database never repeats a version that a process has seen.
_INITIAL_VALUES = {
    "sqlite": "CAST((julianday('now') - 2440587.5) * 86400e6 AS INTEGER)",
    "postgresql": "CAST(date_part('epoch', clock_timestamp()) * 1e6 AS bigint)",
}
_INSERT = "INSERT INTO data_versions (project_id, name, counter)"


def upgrade() -> None:
    op.create_table(
        "data_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("counter", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_data_versions")),
    )
    op.create_index(op.f("ix_data_versions_project_id_name"), "data_versions", ["project_id", "name"])
    op.drop_index(op.f("ix_recordings_project_id_edition"), "recordings")
    # Their serialization format has changed. They are computed again when they are next read.
    op.execute("DELETE FROM summaries")

    dialect = op.get_bind().dialect.name
    for name in _VERSIONS:
        op.execute(f"{_INSERT} SELECT id, '{name}', {_INITIAL_VALUES[dialect]} FROM projects")
    if dialect == "sqlite":
        _create_sqlite_triggers()
    else:
        _create_postgres_triggers()


def _create_sqlite_triggers() -> None:
    """SQLite has one writer at a time, so each version is one row."""
    for name, (table, events) in _VERSIONS.items():
        triggers = [(event, event, [_CHANGED_ROW[event]]) for event in events]
        for suffix, event, rows in [*triggers, ("move", "UPDATE OF project_id", ["OLD", "NEW"])]:
            body = "".join(
                f"""
                UPDATE data_versions SET counter = counter + 1 WHERE project_id = {row}.project_id AND name = '{name}';
                {_INSERT} SELECT {row}.project_id, '{name}', {_INITIAL_VALUES["sqlite"]} WHERE changes() = 0;"""
                for row in rows
            )
            op.execute(f"CREATE TRIGGER {name}_version_{suffix} AFTER {event} ON {table} BEGIN {body} END")
    op.execute(
        "CREATE TRIGGER delete_data_versions AFTER DELETE ON projects "
        "BEGIN DELETE FROM data_versions WHERE project_id = OLD.id; END"
    )


def _create_postgres_triggers() -> None:
    """A transaction increments a row that no other has locked, or else adds one, so it never waits.

    It does so once: each further update of that row would have to pass all the earlier, dead ones.
    """
    op.execute(f"""
        CREATE OR REPLACE FUNCTION increment_data_version(changed_project_id integer, version_name text) RETURNS void
        LANGUAGE plpgsql AS $$
        DECLARE shard_id integer;
        BEGIN
            PERFORM FROM data_versions
            WHERE project_id = changed_project_id AND name = version_name AND xmin = xid(pg_current_xact_id());
            IF FOUND THEN RETURN; END IF;
            SELECT id INTO shard_id FROM data_versions WHERE project_id = changed_project_id AND name = version_name
            LIMIT 1 FOR UPDATE SKIP LOCKED;
            IF FOUND THEN
                UPDATE data_versions SET counter = counter + 1 WHERE id = shard_id;
            ELSE
                {_INSERT} VALUES (changed_project_id, version_name, {_INITIAL_VALUES["postgresql"]});
            END IF;
        END $$""")
    _create_trigger_function(
        "increment_changed_versions",
        "PERFORM increment_data_version(project_id, TG_ARGV[0]) FROM changed_rows GROUP BY project_id",
    )
    _create_trigger_function(
        "increment_moved_versions",
        "PERFORM increment_data_version(OLD.project_id, TG_ARGV[0]), "
        "increment_data_version(NEW.project_id, TG_ARGV[0])",
    )
    for name, (table, events) in _VERSIONS.items():
        for event in events:
            op.execute(
                f"CREATE TRIGGER {name}_version_{event} AFTER {event} ON {table} REFERENCING {_CHANGED_ROW[event]} "
                f"TABLE AS changed_rows FOR EACH STATEMENT EXECUTE FUNCTION increment_changed_versions('{name}')"
            )
        op.execute(
            f"CREATE TRIGGER {name}_version_move AFTER UPDATE OF project_id ON {table} "
            f"FOR EACH ROW EXECUTE FUNCTION increment_moved_versions('{name}')"
        )
    _create_trigger_function("delete_data_versions", "DELETE FROM data_versions WHERE project_id = OLD.id")
    op.execute(
        "CREATE TRIGGER delete_data_versions AFTER DELETE ON projects "
        "FOR EACH ROW EXECUTE FUNCTION delete_data_versions()"
    )


def _create_trigger_function(name: str, statement: str) -> None:
    """A restore drops the tables but not the functions, so `name` may exist."""
    op.execute(
        f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN {statement}; RETURN NULL; END $$"
    )
