# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from pathlib import Path
from typing import BinaryIO, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class FrozenVersionsRoutes(Transport):
    def freeze_version(self, project_id: int, *, name: str, note: str | Unset = UNSET) -> schemas.VersionOut:
        """Store the project's labels as they stand, under a name."""
        return cast(
            schemas.VersionOut,
            self._json("POST", f"/projects/{project_id}/versions", body={"name": name, "note": note}),
        )

    def list_versions(self, project_id: int) -> list[schemas.VersionOut]:
        """List the frozen versions, the newest first."""
        return cast(list[schemas.VersionOut], self._json("GET", f"/projects/{project_id}/versions")["items"])

    def download_version(self, version_id: int, *, to: str | Path | BinaryIO) -> Path | None:
        """Download a frozen version as a zip of CSV tables."""
        return self._download("GET", f"/versions/{version_id}/archive", to=to)
