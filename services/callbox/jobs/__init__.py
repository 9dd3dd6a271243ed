"""Background jobs: the queue, leases, the scheduler and worker notification."""
