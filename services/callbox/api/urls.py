from fastapi import Request


def build_absolute_url(request: Request, path: str) -> str:
    """Return `path` under the server's public URL."""
    return str(request.app.state.backend.settings.public_url or request.base_url).rstrip("/") + path
