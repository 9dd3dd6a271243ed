"""The Celery app, and the loop that runs jobs."""
