"""A typed client for Callbox's REST API."""

from callbox.client.client import Client
from callbox.client.generated import schemas
from callbox.client.transport import CallboxError

__all__ = ["CallboxError", "Client", "schemas"]
