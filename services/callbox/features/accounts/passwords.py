"""Change a password, or reset it with a one-time link from an administrator."""

from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from callbox.actor import Actor
from callbox.errors import ConflictError, ForbiddenError, InvalidError, UnauthenticatedError
from callbox.features.accounts import credentials
from callbox.features.accounts.sessions import check_password, create_login_session
from callbox.features.accounts.tables import Credential, LoginAttempt, User
from callbox.features.accounts.users import hash_password
from callbox.storage.backend import Backend

RESET_HOURS = 48


def change_password(backend: Backend, *, actor: Actor, old: str, new: str, address: str) -> str:
    """Revoke the account's sessions and return the secret of a new one. Its API tokens stay valid."""
    try:
        check_password(backend, name=actor.name, password=old, address=address)
    except UnauthenticatedError as error:
        raise InvalidError("That is not your present password.", code="password-incorrect") from error
    password_hash = hash_password(new)
    with backend.write() as session:
        session.get_one(User, actor.id).password_hash = password_hash
        credentials.revoke_credentials(session, user_id=actor.id, kinds=["login", "reset"])
        return create_login_session(session, user_id=actor.id)


def issue_reset_link(session: Session, user: User) -> str:
    """Return the path of a one-time reset link, which replaces any earlier one. The caller checks permission."""
    if user.disabled:
        raise ConflictError(f"The account {user.name} is disabled. Enable it first.", code="account-disabled")
    credentials.revoke_credentials(session, user_id=user.id, kinds=["reset"])
    _, secret = credentials.issue_credential(
        session, kind="reset", user_id=user.id, lifetime=timedelta(hours=RESET_HOURS)
    )
    return f"/reset?key={secret}"


def check_reset_token(session: Session, *, secret: str) -> User:
    query = select(User).join(Credential).where(credentials.matches_secret(kind="reset", secret=secret), ~User.disabled)
    if (user := session.scalar(query.with_for_update())) is None:
        raise ForbiddenError(
            "This link was used or has expired. Ask an administrator for a new one.", code="link-expired"
        )
    return user


def reset_password(backend: Backend, *, secret: str, password: str) -> str:
    """Set `password` and return a new session secret. Revoke all other credentials: they may be compromised."""
    with backend.read() as session:
        check_reset_token(session, secret=secret)
    password_hash = hash_password(password)
    with backend.write() as session:
        user = check_reset_token(session, secret=secret)
        user.password_hash = password_hash
        credentials.revoke_credentials(session, user_id=user.id)
        session.execute(delete(LoginAttempt).where(LoginAttempt.user_key == user.key))
        return create_login_session(session, user_id=user.id)
