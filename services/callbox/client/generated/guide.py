# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class GuideRoutes(Transport):
    def get_guide(self, project_id: int) -> schemas.GuideOut:
        """Give the project's instructions, and each label's note and pinned examples."""
        return cast(schemas.GuideOut, self._json("GET", f"/projects/{project_id}/guide"))

    def write_label_note(self, label_id: int, *, text: str) -> None:
        """Say how to tell a label from others. Empty text removes the note."""
        self._json("PUT", f"/labels/{label_id}/note", body={"text": text})

    def pin_example(self, annotation_id: int, *, caption: str | Unset = UNSET) -> schemas.PinnedOut:
        """Make an annotation's sound a reference example of its label."""
        return cast(
            schemas.PinnedOut, self._json("POST", f"/annotations/{annotation_id}/pin", body={"caption": caption})
        )

    def unpin_example(self, pin_id: int) -> None:
        """Remove a reference example. The annotation that it came from stays."""
        self._json("DELETE", f"/pins/{pin_id}")
