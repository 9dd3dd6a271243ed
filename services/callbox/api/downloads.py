"""File download responses."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from callbox.formats.archives import sanitize_file_name

BINARY_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}
}


def build_download_response(stem: str, suffix: str, media_type: str, chunks: Iterable[bytes]) -> StreamingResponse:
    name = sanitize_file_name(stem) + suffix
    # curl reads only the ASCII `filename` parameter.
    disposition = (
        f"attachment; filename=\"{re.sub('[^A-Za-z0-9.-]', '_', name)}\"; filename*=UTF-8''{quote(name, safe='')}"
    )
    return StreamingResponse(chunks, media_type=media_type, headers={"Content-Disposition": disposition})
