"""Logging to standard error, as plain text or as one JSON object per line."""

import json
import logging
from datetime import UTC, datetime

from callbox.settings import Settings

_APPLICATION_LOGGERS = ("callbox", "callbox_web", "callbox_workers", "uvicorn.access")


def configure_logs(settings: Settings) -> None:
    """A record's `extra={"fields": {...}}` becomes members of its JSON object."""
    handler = logging.StreamHandler()
    text_formatter = logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s")
    handler.setFormatter(_JsonFormatter() if settings.log_format == "json" else text_formatter)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _APPLICATION_LOGGERS:
        logging.getLogger(name).setLevel(settings.log_level.upper())
    logging.getLogger("uvicorn.access").addFilter(_redact_request_record)


def _redact_request_record(record: logging.LogRecord) -> bool:
    """Remove the query string: setup, invitation and reset links carry their secret there."""
    if isinstance(record.args, tuple):
        client, method, target, version, status = record.args
        path = str(target).partition("?")[0]
        record.args = client, method, path, version, status
        record.fields = {"client": client, "method": method, "path": path, "status": status}
    return True


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)
