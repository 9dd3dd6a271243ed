"""Issue, verify and revoke secrets. Only their digests are stored."""

import hashlib
import secrets
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import get_args

from sqlalchemy import ColumnElement, bindparam, delete, or_, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import InvalidError, NotFoundError
from callbox.features.accounts.tables import Credential, CredentialKind, User
from callbox.storage.schema import get_utc_now

TOKEN_DAYS = 90
MAX_TOKEN_DAYS = 3650

# Built once, because every request executes it.
_UNEXPIRED = or_(Credential.expires_at.is_(None), Credential.expires_at > bindparam("now", callable_=get_utc_now))
_ACTOR_QUERY = (
    select(User.id, User.name, User.is_admin, Credential.read_only, Credential.expires_at)
    .join(Credential)
    .where(Credential.digest == bindparam("digest"), Credential.kind == bindparam("kind"), _UNEXPIRED, ~User.disabled)
)


def generate_secret() -> str:
    return f"cbx_{secrets.token_urlsafe(32)}"


def issue_credential(
    session: Session, *, kind: CredentialKind, user_id: int | None, name: str = "", lifetime: timedelta | None = None
) -> tuple[Credential, str]:
    """Create a credential and return it with its secret, which cannot be retrieved later."""
    secret = generate_secret()
    expires_at = get_utc_now() + lifetime if lifetime else None
    credential = Credential(kind=kind, user_id=user_id, name=name, digest=hash_secret(secret), expires_at=expires_at)
    session.add(credential)
    session.flush()
    return credential, secret


def create_token(
    session: Session, *, actor: Actor, name: str, days: int | None, read_only: bool
) -> tuple[Credential, str]:
    """Create an API token. It expires no later than `actor.expires_at`, the expiry of the calling token."""
    if not name.strip():
        raise InvalidError("Name the token after what it is for.", code="name-empty")
    lifetime = timedelta(days=days) if days else None
    token, secret = issue_credential(session, kind="token", user_id=actor.id, name=name.strip(), lifetime=lifetime)
    token.read_only = read_only
    token.expires_at = min(filter(None, (token.expires_at, actor.expires_at)), default=None)
    return token, secret


def matches_secret(*, kind: CredentialKind, secret: str) -> ColumnElement[bool]:
    return (Credential.digest == hash_secret(secret)) & (Credential.kind == kind) & _UNEXPIRED


def authenticate_secret(session: Session, *, kind: CredentialKind, secret: str) -> Actor | None:
    row = session.connection().execute(_ACTOR_QUERY, {"digest": hash_secret(secret), "kind": kind}).first()
    return Actor(*row[:4], expires_at=row.expires_at if kind == "token" else None) if row else None


def revoke_credentials(
    session: Session, *, user_id: int, kinds: Collection[CredentialKind] = get_args(CredentialKind)
) -> None:
    session.execute(delete(Credential).where(Credential.user_id == user_id, Credential.kind.in_(kinds)))


def list_tokens(session: Session, *, actor: Actor) -> Sequence[Credential]:
    return session.scalars(select(Credential).where(_is_token_of(actor)).order_by(Credential.id)).all()


def revoke_token(session: Session, *, actor: Actor, token_id: int) -> None:
    statement = delete(Credential).where(_is_token_of(actor), Credential.id == token_id).returning(Credential.id)
    if session.scalar(statement) is None:
        raise NotFoundError(f"You have no token with the id {token_id}.", code="token-not-found")


def _is_token_of(actor: Actor) -> ColumnElement[bool]:
    return (Credential.user_id == actor.id) & (Credential.kind == "token")


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
