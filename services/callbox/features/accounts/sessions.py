"""Browser login sessions, login throttling, and the creation of the first administrator."""

from datetime import timedelta
from functools import cache

from argon2.exceptions import VerifyMismatchError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from callbox.errors import ForbiddenError, ThrottledError, UnauthenticatedError
from callbox.features.accounts import credentials
from callbox.features.accounts.tables import Credential, LoginAttempt, User
from callbox.features.accounts.users import add_user, find_user, hasher
from callbox.formats.labels import make_label_key
from callbox.storage.backend import Backend
from callbox.storage.schema import get_utc_now

SESSION_LIFETIME = timedelta(days=30)
_SETUP_LIFETIME = timedelta(days=1)
_THROTTLE_MINUTES = 15
# The limit per name is higher, so that guesses from one address cannot lock the account's owner out.
_MAX_ATTEMPTS_PER_ADDRESS = 10
_MAX_ATTEMPTS_PER_NAME = 50


def log_in(backend: Backend, *, name: str, password: str, address: str) -> str:
    """Verify `password` and return the secret for the session cookie."""
    user = check_password(backend, name=name, password=password, address=address)
    with backend.write() as session:
        return create_login_session(session, user_id=user.id)


def check_password(backend: Backend, *, name: str, password: str, address: str) -> User:
    is_same_name = LoginAttempt.user_key == make_label_key(name)
    # Recorded before the slow hash check, so that concurrent guesses are counted too.
    with backend.write() as session:
        session.execute(
            delete(LoginAttempt).where(LoginAttempt.created_at < get_utc_now() - timedelta(minutes=_THROTTLE_MINUTES))
        )
        addresses = session.scalars(select(LoginAttempt.address).where(is_same_name)).all()
        if len(addresses) >= _MAX_ATTEMPTS_PER_NAME or addresses.count(address) >= _MAX_ATTEMPTS_PER_ADDRESS:
            raise ThrottledError(
                f"Too many wrong passwords. Try again in {_THROTTLE_MINUTES} minutes.", code="login-throttled"
            )
        session.add(LoginAttempt(user_key=make_label_key(name), address=address))
        user = find_user(session, name=name)
    if not _is_password_correct(user, password) or user is None:
        raise UnauthenticatedError("That name and password do not match.", code="password-incorrect")
    with backend.write() as session:
        session.execute(delete(LoginAttempt).where(is_same_name, LoginAttempt.address == address))
    if user.disabled:
        raise UnauthenticatedError(
            "This account is disabled. An administrator can enable it again.", code="account-disabled"
        )
    return user


def create_login_session(session: Session, *, user_id: int) -> str:
    session.execute(delete(Credential).where(Credential.kind == "login", Credential.expires_at < get_utc_now()))
    return credentials.issue_credential(session, kind="login", user_id=user_id, lifetime=SESSION_LIFETIME)[1]


def log_out(session: Session, *, secret: str) -> None:
    session.execute(delete(Credential).where(credentials.matches_secret(kind="login", secret=secret)))


def is_setup_required(session: Session) -> bool:
    return session.scalar(select(User.id).where(User.is_admin).limit(1)) is None


def issue_setup_token(session: Session) -> str | None:
    """Return a one-time setup secret, or None if an administrator exists."""
    if not is_setup_required(session):
        return None
    return credentials.issue_credential(session, kind="setup", user_id=None, lifetime=_SETUP_LIFETIME)[1]


def check_setup_token(session: Session, *, secret: str) -> None:
    token_id = session.scalar(select(Credential.id).where(credentials.matches_secret(kind="setup", secret=secret)))
    if token_id is None or not is_setup_required(session):
        raise ForbiddenError(
            "This link was used or has expired. Log in, or restart Callbox for a new link.", code="link-expired"
        )


def create_first_admin(session: Session, *, secret: str, name: str, password_hash: str) -> User:
    session.execute(select(Credential.id).where(Credential.kind == "setup").with_for_update())
    check_setup_token(session, secret=secret)
    session.execute(delete(Credential).where(Credential.kind == "setup"))
    return add_user(session, name=name, password_hash=password_hash, is_admin=True)


def _is_password_correct(user: User | None, password: str) -> bool:
    password_hash = user.password_hash if user else None
    try:
        # An unknown name takes as long as a wrong password.
        return hasher.verify(password_hash or _get_dummy_hash(), password) and password_hash is not None
    except VerifyMismatchError:
        return False


@cache
def _get_dummy_hash() -> str:
    return hasher.hash("")
