# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from datetime import datetime
from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class HistoryRoutes(Transport):
    def list_actions(
        self, project_id: int, *, user_id: int | None = None, bulk_only: bool | None = None
    ) -> list[schemas.Action]:
        """List who did what and when, the newest first."""
        return cast(
            list[schemas.Action],
            self._pages("GET", f"/projects/{project_id}/history", query={"user_id": user_id, "bulk_only": bulk_only}),
        )

    def get_annotation_history(self, annotation_id: int) -> list[schemas.Step]:
        """List who made, changed and decided on an annotation."""
        return cast(list[schemas.Step], self._json("GET", f"/annotations/{annotation_id}/history")["items"])

    def revert_work(
        self,
        project_id: int,
        *,
        user_id: int,
        since: datetime | str | Unset | None = UNSET,
        until: datetime | str | Unset | None = UNSET,
        dry_run: bool | Unset = UNSET,
    ) -> schemas.Reverted:
        """Take back all that one person did in a period, as one batch."""
        return cast(
            schemas.Reverted,
            self._json(
                "POST",
                f"/projects/{project_id}/reverts",
                body={"user_id": user_id, "since": since, "until": until, "dry_run": dry_run},
            ),
        )

    def get_changes(self, recording_id: int, *, after: int | None = None) -> schemas.ChangesOut:
        """Give what has changed on a recording after a batch or, without one, in the last half minute."""
        return cast(
            schemas.ChangesOut, self._json("GET", f"/recordings/{recording_id}/changes", query={"after": after})
        )
