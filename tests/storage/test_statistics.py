from sqlalchemy import text

from callbox.jobs.queue import JobKind, Priority, schedule_jobs
from callbox.storage.statistics import PlannerStatistics


def test_sqlite_learns_the_size_of_a_table_each_time_that_it_doubles(server):
    statistics, kind = PlannerStatistics(server.backend.database), JobKind("example.work", "embed", Priority.BACKLOG)

    def get_analyzed_sizes(job_count):
        with server.backend.write() as session:
            schedule_jobs(session, kind, project_id=None, args=[{"number": number} for number in range(job_count)])
        statistics.refresh()
        with server.backend.read() as session:
            return set(session.execute(text("SELECT tbl, CAST(stat AS INTEGER) FROM sqlite_stat1")).all())

    assert get_analyzed_sizes(2000) == {("jobs", 2000)}
    assert get_analyzed_sizes(6000) == {("jobs", 6000)}
