from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column

from callbox.actor import Actor
from callbox.storage.schema import Base, get_utc_now

CredentialKind = Literal["login", "token", "setup", "reset"]


class User(Base):
    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    # The case-folded name, so that "Ana" and "ana" are one user.
    key: Mapped[str] = mapped_column(unique=True)
    # None for an author who cannot log in, such as the demo's generator.
    password_hash: Mapped[str | None]
    is_admin: Mapped[bool] = mapped_column(default=False)
    # Accounts are never removed, so that their work keeps its author.
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)

    @property
    def actor(self) -> Actor:
        return Actor(self.id, self.name, self.is_admin)


class Credential(Base):
    """A hashed random secret: a login session, an API token, or a one-time setup or password reset token."""

    __tablename__ = "credentials"

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[CredentialKind] = mapped_column(Text)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str] = mapped_column(default="")
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    expires_at: Mapped[datetime | None]
    read_only: Mapped[bool] = mapped_column(default=False)


class LoginAttempt(Base):
    __tablename__ = "login_attempts"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_key: Mapped[str] = mapped_column(index=True)
    address: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
