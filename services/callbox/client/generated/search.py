# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from datetime import date
from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, File, Transport, Unset


class SearchRoutes(Transport):
    def search_by_sound(
        self,
        project_id: int,
        *,
        site_id: int | Unset | None = UNSET,
        since: date | str | Unset | None = UNSET,
        until: date | str | Unset | None = UNSET,
        from_time: str | Unset | None = UNSET,
        to_time: str | Unset | None = UNSET,
        other_recordings: bool | Unset = UNSET,
        recording_id: int | Unset | None = UNSET,
        example_id: int | Unset | None = UNSET,
        species: str | Unset | None = UNSET,
        start_s: float | Unset = UNSET,
        end_s: float | Unset | None = UNSET,
        low_hz: float | Unset | None = UNSET,
        high_hz: float | Unset | None = UNSET,
        label: str | Unset | None = UNSET,
        count: int | Unset = UNSET,
        yes: Sequence[schemas.ClipIn] | Unset = UNSET,
        no: Sequence[schemas.ClipIn] | Unset = UNSET,
    ) -> list[schemas.ClipOut]:
        """Rank every window by its likeness to a box, an uploaded example or a species, best first."""
        return cast(
            list[schemas.ClipOut],
            self._result(
                "POST",
                f"/projects/{project_id}/search",
                body={
                    "site_id": site_id,
                    "since": since,
                    "until": until,
                    "from_time": from_time,
                    "to_time": to_time,
                    "other_recordings": other_recordings,
                    "recording_id": recording_id,
                    "example_id": example_id,
                    "species": species,
                    "start_s": start_s,
                    "end_s": end_s,
                    "low_hz": low_hz,
                    "high_hz": high_hz,
                    "label": label,
                    "count": count,
                    "yes": yes,
                    "no": no,
                },
            )["items"],
        )

    def upload_example(self, project_id: int, *, file: File) -> schemas.ExampleOut:
        """Upload a sound of up to 50 MB to search by. It does not become a recording."""
        return cast(
            schemas.ExampleOut,
            self._json("POST", f"/projects/{project_id}/search/examples", form={}, files={"file": file}),
        )

    def answer_clips(
        self,
        project_id: int,
        *,
        label: str | Unset | None = UNSET,
        label_id: int | Unset | None = UNSET,
        clips: Sequence[schemas.ClipAnswer],
        seen_part_ids: Sequence[int] | Unset = UNSET,
        blind: bool | Unset = UNSET,
    ) -> schemas.AnsweredOut:
        """Say yes, no or unsure to one label in some clips. Other labels stay unknown there."""
        return cast(
            schemas.AnsweredOut,
            self._json(
                "POST",
                f"/projects/{project_id}/answers",
                body={
                    "label": label,
                    "label_id": label_id,
                    "clips": clips,
                    "seen_part_ids": seen_part_ids,
                    "blind": blind,
                },
            ),
        )
