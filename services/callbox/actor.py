from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Actor:
    """The authenticated user on whose behalf a use case runs."""

    id: int
    name: str
    is_admin: bool
    # The restrictions of the API token that authenticated the request.
    read_only: bool = False
    expires_at: datetime | None = None
