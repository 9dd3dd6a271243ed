# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class LabelsRoutes(Transport):
    def list_labels(self, project_id: int) -> list[schemas.LabelWithAliasesOut]:
        """List the project's labels, without those that were merged into others."""
        return cast(list[schemas.LabelWithAliasesOut], self._json("GET", f"/projects/{project_id}/labels")["items"])

    def add_labels(self, project_id: int, *, names: Sequence[str]) -> list[schemas.LabelOut]:
        """Give the label for each name, adding those that are new."""
        return cast(
            list[schemas.LabelOut], self._json("POST", f"/projects/{project_id}/labels", body={"names": names})["items"]
        )

    def edit_label(
        self,
        label_id: int,
        *,
        name: str | Unset = UNSET,
        colour: str | Unset = UNSET,
        shortcut: str | Unset | None = UNSET,
    ) -> schemas.LabelOut:
        """Rename or recolour a label, or change its key."""
        return cast(
            schemas.LabelOut,
            self._json("PATCH", f"/labels/{label_id}", body={"name": name, "colour": colour, "shortcut": shortcut}),
        )

    def remove_label(self, label_id: int) -> None:
        """Remove a label that no annotation, decision or review of its own uses. Adding its name brings it back."""
        self._json("DELETE", f"/labels/{label_id}")

    def merge_label(self, label_id: int, *, into: str) -> schemas.LabelOut:
        """Make a label another name for the label `into`."""
        return cast(schemas.LabelOut, self._json("POST", f"/labels/{label_id}/merge", body={"into": into}))

    def separate_label(self, label_id: int) -> schemas.LabelOut:
        """Take back the merging of a label into another."""
        return cast(schemas.LabelOut, self._json("POST", f"/labels/{label_id}/separate"))
