"""Create and look up user accounts."""

from collections.abc import Iterable

from argon2 import PasswordHasher
from sqlalchemy import select
from sqlalchemy.orm import Session

from callbox.errors import ConflictError, InvalidError, NotFoundError
from callbox.features.accounts.tables import User
from callbox.formats.labels import make_label_key

MIN_PASSWORD_LENGTH = 8
MAX_NAME_LENGTH = 64

hasher = PasswordHasher()


def hash_password(password: str) -> str:
    """Return the hash of `password`. It is deliberately slow, so call it outside any write transaction."""
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InvalidError(
            f"Choose a password of at least {MIN_PASSWORD_LENGTH} characters.", code="password-too-short"
        )
    return hasher.hash(password)


def add_user(session: Session, *, name: str, password_hash: str | None, is_admin: bool = False) -> User:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InvalidError(f"Choose a name of 1 to {MAX_NAME_LENGTH} ordinary characters.", code="user-name-invalid")
    if "@" in name:
        raise InvalidError(
            "Choose a name without @: it appears in exports, so it should not be an e-mail address.",
            code="user-name-invalid",
        )
    if find_user(session, name=name):
        raise ConflictError(f"There is already an account named {name}.", code="user-name-taken")
    user = User(name=name, key=make_label_key(name), password_hash=password_hash, is_admin=is_admin)
    session.add(user)
    session.flush()
    return user


def load_user_names(session: Session, user_ids: Iterable[int]) -> dict[int, str]:
    return dict(session.execute(select(User.id, User.name).where(User.id.in_(set(user_ids)))).all())


def find_user(session: Session, *, name: str) -> User | None:
    return session.scalar(select(User).where(User.key == make_label_key(name)))


def get_user(session: Session, *, name: str) -> User:
    user = find_user(session, name=name)
    if user is None:
        raise NotFoundError(
            f"There is no account named {name}. Send them an invitation link instead.", code="account-not-found"
        )
    return user
