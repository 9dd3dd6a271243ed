"""Take the client's address from a reverse proxy on the Docker host."""

from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send


class LocalProxyMiddleware:
    """For a container whose port is published on loopback only, so that every peer is on the Docker host.

    Docker chooses the private address that such a peer appears to have, so it cannot be listed beforehand.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["client"] and _is_private(scope["client"][0]):
            headers = Headers(scope=scope)
            # The proxy appends the last entry. Earlier entries come from the client.
            if client_address := ",".join(headers.getlist("x-forwarded-for")).rpartition(",")[2].strip():
                scope["client"] = (client_address, 0)
            if headers.get("x-forwarded-proto") == "https":
                scope["scheme"] = "https"
        await self._app(scope, receive, send)


def _is_private(address: str) -> bool:
    try:
        return ip_address(address).is_private
    except ValueError:
        return False
