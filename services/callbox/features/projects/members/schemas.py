from datetime import datetime

from pydantic import Field

from callbox.api.schemas import RequestModel, ResponseModel
from callbox.features.projects.members import invitations
from callbox.features.projects.tables import Role


class InvitationIn(RequestModel):
    role: Role = "annotator"
    days: int = Field(default=invitations.DEFAULT_DAYS, ge=1, le=invitations.MAX_DAYS)
    places: int = Field(default=1, ge=1, le=invitations.MAX_USES, description="How many people may use it")


class InvitationOut(ResponseModel):
    id: int
    role: Role
    places_left: int
    expires_at: datetime


class LinkOut(ResponseModel):
    link: str


class NewInvitationOut(InvitationOut, LinkOut):
    pass


class AccountPatch(RequestModel):
    disabled: bool | None = None
    is_admin: bool | None = None


class AccountOut(ResponseModel):
    id: int
    name: str
    is_admin: bool
    disabled: bool
    created_at: datetime
