import sys
from typing import Annotated

import typer

from callbox.cli.local import exit_with_error, open_local_backend


def add_user(
    name: str,
    admin: Annotated[bool, typer.Option("--admin", help="Make the account an administrator.")] = False,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input instead of asking.")
    ] = False,
) -> None:
    """Make an account."""
    from callbox.features.accounts import users
    from callbox.features.projects.members.service import assign_ownerless_projects

    if password_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    with open_local_backend() as backend:
        password_hash = users.hash_password(password)
        with backend.write() as session:
            user = users.add_user(session, name=name, password_hash=password_hash, is_admin=admin)
            assign_ownerless_projects(session)
    typer.echo(f"Made the account {user.name}.")


def create_token(name: str) -> None:
    """Make an API token for an account, and print it alone."""
    from callbox.features.accounts import credentials, users

    with open_local_backend() as backend, backend.write() as session:
        user = users.get_user(session, name=name)
        if user.disabled:
            exit_with_error(f"The account {user.name} is disabled, so its token would not work. Enable it first.")
        _, secret = credentials.issue_credential(session, kind="token", user_id=user.id, name="Command line")
    typer.echo(secret)


def reset_password(name: str) -> None:
    """Print a one-time link with which someone sets a new password."""
    from callbox.features.accounts import passwords, users

    with open_local_backend() as backend, backend.write() as session:
        path = passwords.issue_reset_link(session, users.get_user(session, name=name))
    typer.echo((backend.settings.public_url.rstrip("/") or "http://127.0.0.1:8000") + path)


def migrate_schema() -> None:
    """Bring the database to this version's schema. `serve` does this too."""
    with open_local_backend():
        typer.echo("The database is up to date.")
