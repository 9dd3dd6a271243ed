# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class AssignmentsAndProgressRoutes(Transport):
    def assign_recordings(
        self,
        project_id: int,
        *,
        user_ids: Sequence[int],
        selection: schemas.Selection | Unset = UNSET,
        reassign: bool | Unset = UNSET,
    ) -> schemas.AssignedOut:
        """Deal recordings out, so that each person gets about the same length."""
        return cast(
            schemas.AssignedOut,
            self._json(
                "POST",
                f"/projects/{project_id}/assignments",
                body={"user_ids": user_ids, "selection": selection, "reassign": reassign},
            ),
        )

    def share_queue(self, project_id: int, *, user_ids: Sequence[int], clips: int) -> None:
        """Ask people to answer a number of clips, counted from now."""
        self._json("POST", f"/projects/{project_id}/queue-shares", body={"user_ids": user_ids, "clips": clips})

    def release_assignments(self, project_id: int, user_id: int) -> None:
        """Take back someone's recordings and their share of the queue."""
        self._json("DELETE", f"/projects/{project_id}/assignments/{user_id}")

    def get_team_progress(self, project_id: int) -> schemas.TeamProgress:
        """Give the time reviewed in all, by site and by person."""
        return cast(schemas.TeamProgress, self._result("GET", f"/projects/{project_id}/progress"))

    def get_my_work(self, project_id: int, *, limit: int | None = None) -> schemas.MyWork:
        """Give how far you are, and up to `limit` of the recordings that you were assigned."""
        return cast(schemas.MyWork, self._result("GET", f"/projects/{project_id}/my-work", query={"limit": limit}))
