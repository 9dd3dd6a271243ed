from datetime import datetime

from pydantic import Field

from callbox.api.schemas import Name, RequestModel, ResponseModel
from callbox.features.accounts import credentials


class UserOut(ResponseModel):
    id: int
    name: str
    is_admin: bool


class TokenIn(RequestModel):
    name: Name
    days: int | None = Field(
        default=credentials.TOKEN_DAYS, ge=1, le=credentials.MAX_TOKEN_DAYS, description="Null: it never expires"
    )
    read_only: bool = Field(default=False, description="It can make GET requests to this API, and nothing else")


class TokenOut(ResponseModel):
    id: int
    name: str
    created_at: datetime
    expires_at: datetime | None
    read_only: bool


class NewTokenOut(TokenOut):
    token: str
