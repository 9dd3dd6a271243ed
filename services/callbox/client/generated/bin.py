# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from datetime import date
from typing import Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class BinRoutes(Transport):
    def delete_project(self, project_id: int) -> None:
        """Move a project to the bin, where it has the same id."""
        self._json("DELETE", f"/projects/{project_id}")

    def delete_recording(self, recording_id: int) -> schemas.BinnedOut:
        """Move a recording to the bin, with its annotations."""
        return cast(schemas.BinnedOut, self._json("DELETE", f"/recordings/{recording_id}"))

    def delete_recordings(
        self,
        project_id: int,
        *,
        recording_ids: Sequence[int] | Unset | None = UNSET,
        site_id: int | Unset | None = UNSET,
        folder: str | Unset | None = UNSET,
        search: str | Unset | None = UNSET,
        device: str | Unset | None = UNSET,
        since: date | str | Unset | None = UNSET,
        until: date | str | Unset | None = UNSET,
        status: Literal["processing", "ready", "failed"] | Unset | None = UNSET,
        missing: bool | Unset | None = UNSET,
        time_status: Literal["never-set", "no-zone", "gap", "overlap", "unknown"] | Unset | None = UNSET,
        expected_digest: str | Unset | None = UNSET,
    ) -> schemas.BinnedOut:
        """Move the selected recordings to the bin, as one item."""
        return cast(
            schemas.BinnedOut,
            self._json(
                "POST",
                f"/projects/{project_id}/bin",
                body={
                    "recording_ids": recording_ids,
                    "site_id": site_id,
                    "folder": folder,
                    "search": search,
                    "device": device,
                    "since": since,
                    "until": until,
                    "status": status,
                    "missing": missing,
                    "time_status": time_status,
                    "expected_digest": expected_digest,
                },
            ),
        )

    def list_deleted_recordings(self, project_id: int) -> list[schemas.BinnedOut]:
        """List what has been deleted from a project."""
        return cast(list[schemas.BinnedOut], self._json("GET", f"/projects/{project_id}/bin")["items"])

    def list_deleted_projects(self) -> list[schemas.BinnedOut]:
        """List the deleted projects that you own."""
        return cast(list[schemas.BinnedOut], self._json("GET", "/bin")["items"])

    def restore_from_bin(self, binned_id: int) -> schemas.ProjectOut:
        """Bring a project or recordings back, and give the project."""
        return cast(schemas.ProjectOut, self._json("POST", f"/bin/{binned_id}/restore"))

    def erase_from_bin(self, binned_id: int) -> None:
        """Remove an item for good. Files that are read in place are never touched."""
        self._json("DELETE", f"/bin/{binned_id}")
