"""Decide which job leases have expired, without counting time in which their workers could not renew them."""

import math
from collections import deque
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from callbox.jobs.tables import Job
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now

# Workers renew every quarter of `job_lease_s`, so the grace period holds two renewals.
_GRACE_FRACTION = 0.5


class LeaseMonitor:
    """Measures the grace period after a lease's end in polls, not on a clock.

    Polls stop while the machine is suspended or the database is locked or unreachable, as lease renewals do.
    """

    def __init__(self, backend: Backend, *, poll_interval_s: float) -> None:
        self._backend = backend
        poll_count = math.ceil(backend.settings.job_lease_s * _GRACE_FRACTION / poll_interval_s) + 1
        self._poll_times = deque([datetime.min.replace(tzinfo=UTC)] * poll_count, maxlen=poll_count)

    def poll_expiry_cutoff(self) -> datetime:
        """Return the time before which a `lease_until` counts as expired. Call it every `poll_interval_s`."""
        with self._backend.read() as session:
            overdue_job_id = session.scalar(
                select(Job.id).where(Job.status == "running", Job.lease_until < get_utc_now())
            )
        if overdue_job_id is not None:
            try:
                # On SQLite this blocks for as long as another transaction's write lock blocks the renewal.
                with self._backend.write() as session:
                    session.connection()
            except OperationalError:
                # A lock that outlasts the busy timeout may belong to the hung worker itself.
                return get_utc_now()
        self._poll_times.append(get_utc_now())
        return self._poll_times[0]
