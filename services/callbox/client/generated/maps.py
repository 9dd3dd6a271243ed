# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from typing import Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class MapsRoutes(Transport):
    def get_map_status(self, project_id: int) -> schemas.MapStatusOut:
        """Give the map's present model versions, and the training that is under way."""
        return cast(schemas.MapStatusOut, self._json("GET", f"/projects/{project_id}/maps"))

    def train_map(self, project_id: int, *, epochs: int | Unset = UNSET) -> schemas.JobOut:
        """Fine-tune the map and its proposals on all annotations, going on from the present model."""
        return cast(schemas.JobOut, self._json("POST", f"/projects/{project_id}/maps/train", body={"epochs": epochs}))

    def pretrain_map(
        self, project_id: int, *, low_hz: float | Unset = UNSET, high_hz: float | Unset | None = UNSET
    ) -> schemas.JobOut:
        """Start the map anew for a range of frequencies. The first map needs no request."""
        return cast(
            schemas.JobOut,
            self._json("POST", f"/projects/{project_id}/maps/pretrain", body={"low_hz": low_hz, "high_hz": high_hz}),
        )

    def cancel_map_training(self, project_id: int) -> schemas.MapStatusOut:
        """Stop fine-tuning, and keep the map as it was."""
        return cast(schemas.MapStatusOut, self._json("POST", f"/projects/{project_id}/maps/cancel"))

    def reset_map(self, project_id: int) -> schemas.MapStatusOut:
        """Go back to the pre-trained model. No annotation changes."""
        return cast(schemas.MapStatusOut, self._json("POST", f"/projects/{project_id}/maps/reset"))

    def get_map(
        self,
        recording_id: int,
        *,
        model: Literal["pretrained", "finetuned"] | None = None,
        per: Literal["second", "band"] | None = None,
        cursor: str | None = None,
    ) -> schemas.MapOut:
        """Give a recording's dots, half an hour to a page."""
        return cast(
            schemas.MapOut,
            self._result(
                "GET", f"/recordings/{recording_id}/map", query={"model": model, "per": per, "cursor": cursor}
            ),
        )

    def get_project_map(
        self, project_id: int, *, per: Literal["second", "band"] | None = None
    ) -> schemas.ProjectMapOut:
        """Give both maps of a whole project, or of an even sample of its minutes that has 100,000 dots."""
        return cast(schemas.ProjectMapOut, self._result("GET", f"/projects/{project_id}/map", query={"per": per}))

    def box_dots(
        self,
        recording_id: int,
        *,
        dots: Sequence[schemas.DotIn],
        label: str | Unset | None = UNSET,
        label_id: int | Unset | None = UNSET,
    ) -> schemas.BoxedOut:
        """Turn dots into annotations: adjacent ones are merged, and each box is tightened to its sound."""
        return cast(
            schemas.BoxedOut,
            self._json(
                "POST",
                f"/recordings/{recording_id}/map/boxes",
                body={"dots": dots, "label": label, "label_id": label_id},
            ),
        )

    def box_project_dots(
        self,
        project_id: int,
        *,
        dots: Sequence[schemas.ProjectDotIn],
        label: str | Unset | None = UNSET,
        label_id: int | Unset | None = UNSET,
    ) -> schemas.BoxedOut:
        """Turn dots of any of a project's recordings into annotations, in one batch."""
        return cast(
            schemas.BoxedOut,
            self._json(
                "POST", f"/projects/{project_id}/map/boxes", body={"dots": dots, "label": label, "label_id": label_id}
            ),
        )
