"""The options and the API client of the commands that connect to a server."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from callbox.cli.local import exit_with_error

if TYPE_CHECKING:
    from callbox.client import Client

ProjectOption = Annotated[
    str | None,
    typer.Option("--project", "-p", envvar="CALLBOX_PROJECT", help="Its name or id. Not needed if you have only one."),
]
UrlOption = Annotated[
    str | None, typer.Option(envvar="CALLBOX_URL", show_default="http://127.0.0.1:8000", help="The server's address.")
]


@contextmanager
def open_client(url: str | None) -> Iterator["Client"]:
    """Connect with CALLBOX_TOKEN (an option would show in process lists). Exit on a `CallboxError` or `OSError`."""
    from callbox.client import CallboxError, Client

    try:
        with Client(url) as client:
            yield client
    except CallboxError as error:
        exit_with_error(sanitize_text(str(error)))
    except OSError as error:
        exit_with_error(sanitize_text(f"{error.filename or 'A file'}: {error.strerror}."))


def sanitize_text(text: str) -> str:
    """Replace the control characters in untrusted `text`, which a terminal would interpret."""
    return "".join(character if character.isprintable() else " " for character in text)
