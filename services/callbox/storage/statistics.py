"""Refresh SQLite's query planner statistics as tables grow. Postgres does that automatically."""

from sqlalchemy import text

from callbox.storage.database import Database
from callbox.storage.schema import Base

# For a smaller table any plan is fast, and its statistics would mislead once it has grown.
_MIN_ROW_COUNT = 2000


class PlannerStatistics:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_ids: dict[str, int] = {}

    def refresh(self) -> None:
        """Run ANALYZE on the tables that have doubled since the last run: about a second for a season's data."""
        if self._database.engine.dialect.name != "sqlite":
            return
        with self._database.read() as session:
            last_ids = {name: session.scalar(text(f"SELECT max(rowid) FROM {name}")) for name in Base.metadata.tables}
        thresholds = {name: max(2 * self._last_ids.get(name, 0), _MIN_ROW_COUNT) for name in last_ids}
        grown = [name for name, last_id in last_ids.items() if (last_id or 0) >= thresholds[name]]
        for name in grown:
            with self._database.write() as session:
                session.execute(text(f"ANALYZE {name}"))
            self._last_ids[name] = last_ids[name]
        if grown:
            # A connection reads the statistics when it opens.
            self._database.engine.dispose()
