"""Draft the next migration from the tables: `python -m callbox_migrations "What changes"`."""

import sys

from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine

from callbox.storage.migrate import build_alembic_config

config = build_alembic_config()
number = len(list(ScriptDirectory.from_config(config).walk_revisions())) + 1
with create_engine("sqlite://").begin() as connection:
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
    command.revision(config, message=sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
