"""A file that tells a container's health check whether the worker is connected."""

from pathlib import Path
from typing import Any

from celery import Celery, bootsteps

_TOUCH_INTERVAL_S = 10


def install_healthcheck(app: Celery, path: Path) -> None:
    """Touch `path` while the worker is connected to its broker, and remove it while it is not."""

    class HealthcheckStep(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)
        timer = None

        def start(self, consumer: Any) -> None:
            path.touch()
            self.timer = consumer.timer.call_repeatedly(_TOUCH_INTERVAL_S, path.touch)

        def stop(self, consumer: Any) -> None:
            if self.timer:
                self.timer.cancel()
            path.unlink(missing_ok=True)

        shutdown = stop

    app.steps["consumer"].add(HealthcheckStep)
