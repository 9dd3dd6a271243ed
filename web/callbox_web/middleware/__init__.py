"""ASGI middleware: authentication, body limits, idempotency and proxy headers."""
