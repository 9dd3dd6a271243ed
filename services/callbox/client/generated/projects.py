# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from typing import Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class ProjectsRoutes(Transport):
    def list_projects(self) -> list[schemas.ProjectOut]:
        """List projects."""
        return cast(list[schemas.ProjectOut], self._json("GET", "/projects")["items"])

    def create_project(
        self,
        *,
        name: str,
        labels: Sequence[str] | Unset = UNSET,
        embedder: Literal["birdnet", "spectral"] | Unset = UNSET,
    ) -> schemas.ProjectOut:
        """Create project."""
        return cast(
            schemas.ProjectOut,
            self._json("POST", "/projects", body={"name": name, "labels": labels, "embedder": embedder}),
        )

    def get_project(self, project_id: int) -> schemas.ProjectOut:
        """Get project."""
        return cast(schemas.ProjectOut, self._json("GET", f"/projects/{project_id}"))

    def describe_project(
        self,
        project_id: int,
        *,
        name: str | Unset | None = UNSET,
        description: str | Unset | None = UNSET,
        instructions: str | Unset | None = UNSET,
        second_share: float | Unset | None = UNSET,
        mute_speech: bool | Unset | None = UNSET,
        share_unscreened: bool | Unset | None = UNSET,
    ) -> schemas.ProjectOut:
        """Change the fields that are sent."""
        return cast(
            schemas.ProjectOut,
            self._json(
                "PATCH",
                f"/projects/{project_id}",
                body={
                    "name": name,
                    "description": description,
                    "instructions": instructions,
                    "second_share": second_share,
                    "mute_speech": mute_speech,
                    "share_unscreened": share_unscreened,
                },
            ),
        )

    def list_members(self, project_id: int) -> list[schemas.MemberOut]:
        """List members."""
        return cast(list[schemas.MemberOut], self._json("GET", f"/projects/{project_id}/members")["items"])

    def set_member(
        self, project_id: int, *, name: str, role: Literal["viewer", "annotator", "reviewer", "owner"] | Unset = UNSET
    ) -> schemas.MemberOut:
        """Add an existing account to the project, or change its role."""
        return cast(
            schemas.MemberOut, self._json("POST", f"/projects/{project_id}/members", body={"name": name, "role": role})
        )

    def remove_member(self, project_id: int, user_id: int) -> None:
        """Remove member."""
        self._json("DELETE", f"/projects/{project_id}/members/{user_id}")
