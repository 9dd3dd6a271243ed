from datetime import datetime

from pydantic import AliasPath, Field

from callbox.api.schemas import Name, Note, RequestModel, ResponseModel
from callbox.features.labels.service import MAX_LABELS
from callbox.features.projects.tables import Role
from callbox.learning.embedders.catalogue import EmbedderName


class ProjectIn(RequestModel):
    name: Name
    labels: list[Name] = Field(default=[], max_length=MAX_LABELS)
    embedder: EmbedderName = "birdnet"


class ProjectPatch(RequestModel):
    name: Name | None = None
    description: Note | None = None
    instructions: Note | None = None
    second_share: float | None = Field(default=None, ge=0, le=1, description="Of clips, to go to a second person")
    mute_speech: bool | None = Field(default=None, description="For viewers and annotators, and in exported audio")
    share_unscreened: bool | None = Field(
        default=None, description="Let viewers and annotators hear what could not be screened for speech"
    )


class ProjectOut(ResponseModel):
    id: int
    name: str
    description: str
    embedder: EmbedderName
    window_s: float
    hop_s: float
    speed: float
    channel: int
    revision: int
    instructions: str
    second_share: float
    mute_speech: bool
    share_unscreened: bool
    created_at: datetime


class MemberIn(RequestModel):
    name: Name
    role: Role = "annotator"


class MemberOut(ResponseModel):
    user_id: int
    name: str = Field(validation_alias=AliasPath("user", "name"))
    role: Role
