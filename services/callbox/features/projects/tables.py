from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, get_args

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from callbox.features.accounts.tables import User
from callbox.learning.embedders.catalogue import EmbedderName
from callbox.learning.windows import INPUT_DURATION_S, WindowGrid
from callbox.storage.schema import Base, BlobKey, get_utc_now

Role = Literal["viewer", "annotator", "reviewer", "owner"]
ROLES: tuple[Role, ...] = get_args(Role)


class Project(Base):
    __tablename__ = "projects"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    description: Mapped[str] = mapped_column(default="")
    embedder: Mapped[EmbedderName] = mapped_column(Text)
    window_s: Mapped[float] = mapped_column(default=INPUT_DURATION_S)
    hop_s: Mapped[float] = mapped_column(default=INPUT_DURATION_S)
    speed: Mapped[float] = mapped_column(default=1.0)
    channel: Mapped[int] = mapped_column(default=0)
    # Incremented by every change that affects training.
    revision: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)

    instructions: Mapped[str] = mapped_column(default="")
    # The fraction of answered clips that get a second opinion.
    second_share: Mapped[float] = mapped_column(default=0.0)
    mute_speech: Mapped[bool] = mapped_column(default=True)
    # An owner has agreed that viewers and annotators hear what could not be screened for speech.
    share_unscreened: Mapped[bool] = mapped_column(default=False)

    binned_at: Mapped[datetime | None]
    binned_by_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    # Set on a memberless project that holds the trashed recordings of the referenced project.
    bin_of_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"))

    if TYPE_CHECKING:
        role: Role
    else:
        # Not stored: `access.get_project` sets it to the caller's role.
        role = "viewer"

    def has_role(self, required_role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(required_role)

    @property
    def can_view_sensitive_data(self) -> bool:
        """Whether the caller may hear speech and see exact coordinates."""
        return self.has_role("reviewer")

    @property
    def grid(self) -> WindowGrid:
        return WindowGrid(self.window_s, self.hop_s, self.speed, self.channel)

    @property
    def space(self) -> str:
        """The key of the embedding space (embedder and window grid) within which embeddings are comparable."""
        return f"{self.embedder}_{self.window_s!r}_{self.hop_s!r}_{self.speed!r}_{self.channel}"

    @staticmethod
    def parse_channel(space: str) -> int:
        return int(space.rpartition("_")[2])


class Member(Base):
    __tablename__ = "members"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True, index=True)
    role: Mapped[Role] = mapped_column(Text)

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


class Invitation(Base):
    """A link that grants membership. It is valid while its author is an owner."""

    __tablename__ = "invitations"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    role: Mapped[Role] = mapped_column(Text)
    digest: Mapped[str] = mapped_column(unique=True)
    places_left: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    expires_at: Mapped[datetime]


class KnownSpecies(Base):
    """BirdNET's species names, stored here so that the web process needs no model directory."""

    __tablename__ = "known_species"

    id: Mapped[int] = mapped_column(primary_key=True)
    scientific: Mapped[str]
    common: Mapped[str]
    key: Mapped[str]


class ModelVersion(Base):
    """A trained model. A row never changes, except that an old one loses its blobs."""

    __tablename__ = "model_versions"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    kind: Mapped[str]
    space: Mapped[str]
    # The project's revision when the training data was read.
    revision: Mapped[int]
    # The label of each output.
    label_ids: Mapped[list[int]]
    parameters: Mapped[dict[str, Any]]
    seed: Mapped[int]
    weights_blob: Mapped[BlobKey]
    # The training data.
    data_blob: Mapped[BlobKey]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class InvitationUse(Base):
    """A user joined a project with this invitation."""

    __tablename__ = "invitation_uses"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    invitation_id: Mapped[int] = mapped_column(ForeignKey("invitations.id"), primary_key=True)


class RoleRevocation(Base):
    """When a user was last removed from a project or demoted in it. Older invitations grant them nothing."""

    __tablename__ = "role_revocations"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    revoked_at: Mapped[datetime]
