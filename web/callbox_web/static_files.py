"""Serve static files with fixed MIME types."""

import os
from pathlib import Path

from starlette.responses import Response
from starlette.staticfiles import PathLike, StaticFiles
from starlette.types import Scope

_MIME_TYPES = {".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}


class FixedTypeStaticFiles(StaticFiles):
    """Ignores `mimetypes`, which reads the Windows registry. Some registries map .js to text/plain."""

    def file_response(
        self, full_path: PathLike, stat_result: os.stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        if mime_type := _MIME_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = mime_type
        return response
