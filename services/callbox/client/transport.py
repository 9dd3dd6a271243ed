"""HTTP transport: turns the client's method calls into requests, and responses into values or errors."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import date
from email.message import EmailMessage
from enum import Enum
from pathlib import Path
from typing import Any, BinaryIO, Self

import httpx

DEFAULT_URL = "http://127.0.0.1:8000"
_MAX_POLL_INTERVAL_S = 1.0

File = str | Path | tuple[str, BinaryIO | bytes]
"""A file on disk, or a name with its content."""


class Unset(Enum):
    """Leaves a field out of a request, where None would send null."""

    UNSET = 0


UNSET = Unset.UNSET


class CallboxError(Exception):
    """The server rejected the request, a job failed, or (`status` is None) the server was unreachable."""

    def __init__(self, detail: str, *, status: int | None = None, problem: Mapping[str, Any] | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.problem = problem or {}


class Transport:
    def __init__(self, url: str | None = None, token: str | None = None, *, timeout_s: float = 600) -> None:
        """Connect to `url` or CALLBOX_URL, with `token` or CALLBOX_TOKEN. Threads may share one client."""
        url = (url or os.environ.get("CALLBOX_URL") or DEFAULT_URL).strip().rstrip("/").removesuffix("/api/v1")
        token = (token or os.environ.get("CALLBOX_TOKEN", "")).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise CallboxError("Set CALLBOX_TOKEN to an API token. Make one on your account's page in Callbox.")
        if not url.startswith(("http://", "https://")):
            raise CallboxError(f"The server's address must begin with http:// or https://, and {url} does not.")
        self.url = url
        try:
            self._http = httpx.Client(
                base_url=f"{url}/api/v1",
                headers={"Authorization": f"Bearer {token}"},
                timeout=httpx.Timeout(timeout_s, connect=20),
            )
        except httpx.InvalidURL as error:
            raise CallboxError(f"{url} is not an address: {error}.") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _json(self, method: str, path: str, **request: Any) -> Any:
        with self._send_request(method, path, **request) as response:
            return self._parse_json(response)

    def _bytes(self, method: str, path: str, **request: Any) -> bytes:
        with self._send_request(method, path, **request) as response:
            return response.read()

    def _result(self, method: str, path: str, **request: Any) -> Any:
        with self._request_until_ready(method, path, **request) as response:
            return self._parse_json(response)

    @contextmanager
    def _request_until_ready(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        """Repeat the request until the response is the result, waiting for the job of each 202 response."""
        while True:
            with self._send_request(method, path, **request) as response:
                if response.status_code != 202:
                    yield response
                    return
                job = self._parse_json(response)
            self._wait_for_job(job["id"])

    def _pages(self, method: str, path: str, *, query: dict[str, Any], **request: Any) -> Any:
        items, cursor = [], None
        while True:
            page = self._json(method, path, query=query | {"cursor": cursor}, **request)
            items += page["items"]
            if not (cursor := page["next"]):
                return items

    def _download(self, method: str, path: str, *, to: str | Path | BinaryIO, **request: Any) -> Path | None:
        """Stream the response into `to`: an open file, a path, or a directory (using the server's file name)."""
        with self._request_until_ready(method, path, **request) as response:
            if not isinstance(to, str | Path):
                to.writelines(response.iter_bytes())
                return None
            is_directory = Path(to).is_dir() or str(to).endswith(("/", os.sep))
            target = _find_unused_path(Path(to, _get_file_name(response))) if is_directory else Path(to)
            # An interrupted download must not leave a truncated file or overwrite an earlier one.
            partial = target.with_name(f".{target.name}.part")
            try:
                with partial.open("wb") as file:
                    file.writelines(response.iter_bytes())
                return partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)

    def _wait_for_job(self, job_id: int) -> Any:
        polls = iter_polls()
        while True:
            next(polls)
            job = self._json("GET", f"/jobs/{job_id}")
            if job["status"] == "failed":
                raise CallboxError(job["problem"], status=200, problem=job)
            if job["status"] == "done":
                return job

    @contextmanager
    def _send_request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = UNSET,
        form: Mapping[str, Any] | None = None,
        files: Mapping[str, Any] | None = None,
        content: bytes | None = None,
    ) -> Iterator[httpx.Response]:
        headers = {}
        if content is not None:
            headers = {"Content-Type": "application/octet-stream", "Content-Length": str(len(content))}
        if body is not UNSET:
            fields = (
                {key: value for key, value in body.items() if value is not UNSET} if isinstance(body, dict) else body
            )
            content, headers = (
                json.dumps(fields, default=_encode_json_value).encode(),
                {"Content-Type": "application/json"},
            )
        with ExitStack() as stack:
            request = self._http.build_request(
                method,
                path,
                params=_drop_unset(query),
                data=_drop_unset(form) or None,
                files=_build_multipart_files(_drop_unset(files), stack) or None,
                # httpx holds a request in a reference cycle. An exhausted iterator releases its bytes immediately.
                content=iter([content]) if isinstance(body, Unset) and content else content,
                headers=headers,
            )
            try:
                response = self._http.send(request, stream=True)
                stack.callback(response.close)
                if not response.is_success:
                    raise self._build_error(response)
                yield response
            except httpx.TransportError as error:
                raise CallboxError(f"Could not reach Callbox at {self.url}: {error or type(error).__name__}") from error

    def _parse_json(self, response: httpx.Response) -> Any:
        if response.read() and "json" not in response.headers.get("Content-Type", ""):
            raise self._build_error(response)
        return response.json() if response.content else None

    def _build_error(self, response: httpx.Response) -> CallboxError:
        response.read()
        if response.headers.get("Content-Type") == "application/problem+json":
            return CallboxError(response.json()["detail"], status=response.status_code, problem=response.json())
        status_line = f"{response.status_code} {response.reason_phrase}"
        return CallboxError(f"{self.url} answered {status_line}, but not as Callbox does.", status=response.status_code)


def iter_polls() -> Iterator[None]:
    """Yield indefinitely, at intervals that grow to `_MAX_POLL_INTERVAL_S`."""
    wait_s = 0.05
    while True:
        yield
        time.sleep(wait_s)
        wait_s = min(wait_s * 1.5, _MAX_POLL_INTERVAL_S)


def _drop_unset(values: Mapping[str, Any] | None) -> dict[str, Any]:
    present = {key: value for key, value in (values or {}).items() if value is not None and value is not UNSET}
    return {key: value.isoformat() if isinstance(value, date) else value for key, value in present.items()}


def _encode_json_value(value: Any) -> Any:
    """Convert dates and NumPy scalars and arrays to JSON types."""
    return value.isoformat() if isinstance(value, date) else value.tolist()


def _build_multipart_files(files: Mapping[str, Any], stack: ExitStack) -> list[tuple[str, Any]]:
    parts: list[tuple[str, Any]] = []
    for field, value in files.items():
        if isinstance(value, str | Path):
            path = Path(value)
            parts.append((field, (path.name, stack.enter_context(path.open("rb")))))
        elif isinstance(value, tuple) and value and isinstance(value[0], str):
            parts.append((field, value))
        else:
            # Thousands of tables cannot all be open at once.
            parts += [
                (field, file if isinstance(file, tuple) else (Path(file).name, Path(file).read_bytes()))
                for file in value
            ]
    return parts


def _get_file_name(response: httpx.Response) -> str:
    header = EmailMessage()
    header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    return Path(header.get_filename("").replace("\\", "/")).name.lstrip(".") or "download"


def _find_unused_path(path: Path) -> Path:
    number, candidate = 1, path
    while candidate.exists():
        candidate = path.with_stem(f"{path.stem}-{(number := number + 1)}")
    return candidate
