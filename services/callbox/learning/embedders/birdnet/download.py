"""Download a model file."""

from collections.abc import Callable
from pathlib import Path

import httpx

from callbox.learning.embedders.birdnet.release import ZIP_BYTES, ModelUnavailableError

# A short connect timeout, so that an offline host fails quickly.
_TIMEOUT = httpx.Timeout(30, connect=5)
_MAX_BYTES = 2 * ZIP_BYTES


def download_file(url: str, target: Path, on_progress: Callable[[int, int], None] | None) -> None:
    """Write the file at `url` to `target`, reporting the bytes received and expected."""
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=_TIMEOUT) as response, target.open("wb") as file:
            if not response.is_success:
                raise ModelUnavailableError(f"{url} answered {response.status_code} {response.reason_phrase}.")
            expected = int(response.headers.get("content-length", ZIP_BYTES))
            for chunk in response.iter_bytes():
                file.write(chunk)
                if max(file.tell(), expected) > _MAX_BYTES:
                    raise ModelUnavailableError(f"The file at {url} is too large to be BirdNET 2.4.")
                if on_progress:
                    on_progress(file.tell(), max(file.tell(), expected))
    except (httpx.ReadError, httpx.ReadTimeout, httpx.RemoteProtocolError) as error:
        raise ModelUnavailableError(f"The download from {url} was cut short.") from error
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ModelUnavailableError(f"{url} cannot be reached ({error}).") from error
