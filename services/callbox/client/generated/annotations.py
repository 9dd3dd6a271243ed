# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from typing import Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class AnnotationsRoutes(Transport):
    def list_annotations(
        self, recording_id: int, *, start_s: float | None = None, end_s: float | None = None
    ) -> list[schemas.AnnotationOut]:
        """List a recording's annotations, or those that touch a span, in the order in which they were made."""
        return cast(
            list[schemas.AnnotationOut],
            self._pages("GET", f"/recordings/{recording_id}/annotations", query={"start_s": start_s, "end_s": end_s}),
        )

    def create_annotation(
        self,
        recording_id: int,
        *,
        start_s: float,
        end_s: float,
        low_hz: float | Unset | None = UNSET,
        high_hz: float | Unset | None = UNSET,
        label: str | Unset | None = UNSET,
        label_id: int | Unset | None = UNSET,
        channel: int | Unset | None = UNSET,
        sure: bool | Unset = UNSET,
        extent: Literal["event", "clip"] | Unset = UNSET,
        origin: Literal["drawn", "queue"] | Unset = UNSET,
        call_type: str | Unset = UNSET,
        note: str | Unset = UNSET,
        uuid: str | Unset | None = UNSET,
    ) -> schemas.AnnotationOut:
        """Say that a label sounds in a span, and optionally a band."""
        return cast(
            schemas.AnnotationOut,
            self._json(
                "POST",
                f"/recordings/{recording_id}/annotations",
                body={
                    "start_s": start_s,
                    "end_s": end_s,
                    "low_hz": low_hz,
                    "high_hz": high_hz,
                    "label": label,
                    "label_id": label_id,
                    "channel": channel,
                    "sure": sure,
                    "extent": extent,
                    "origin": origin,
                    "call_type": call_type,
                    "note": note,
                    "uuid": uuid,
                },
            ),
        )

    def edit_annotations(self, recording_id: int, *, edits: Sequence[schemas.EditIn]) -> list[schemas.EditOut]:
        """Edit up to 1,000 annotations in one batch. Each item gives one as it is now."""
        return cast(
            list[schemas.EditOut],
            self._json("PATCH", f"/recordings/{recording_id}/annotations", body={"edits": edits})["items"],
        )

    def edit_annotation(
        self,
        annotation_id: int,
        *,
        version: int,
        start_s: float | Unset = UNSET,
        end_s: float | Unset = UNSET,
        low_hz: float | Unset | None = UNSET,
        high_hz: float | Unset | None = UNSET,
        label: str | Unset | None = UNSET,
        label_id: int | Unset | None = UNSET,
        channel: int | Unset = UNSET,
        sure: bool | Unset = UNSET,
        disputed: bool | Unset = UNSET,
        call_type: str | Unset = UNSET,
        note: str | Unset = UNSET,
        deleted: bool | Unset = UNSET,
    ) -> schemas.AnnotationOut:
        """A stale `version` gets 409, with the annotation as it is now under `current`."""
        return cast(
            schemas.AnnotationOut,
            self._json(
                "PATCH",
                f"/annotations/{annotation_id}",
                body={
                    "version": version,
                    "start_s": start_s,
                    "end_s": end_s,
                    "low_hz": low_hz,
                    "high_hz": high_hz,
                    "label": label,
                    "label_id": label_id,
                    "channel": channel,
                    "sure": sure,
                    "disputed": disputed,
                    "call_type": call_type,
                    "note": note,
                    "deleted": deleted,
                },
            ),
        )

    def delete_annotation(self, annotation_id: int, *, version: int | None = None) -> schemas.AnnotationOut:
        """The annotation is kept as deleted; PATCH `deleted: false` restores it."""
        return cast(
            schemas.AnnotationOut, self._json("DELETE", f"/annotations/{annotation_id}", query={"version": version})
        )

    def list_reviews(self, recording_id: int) -> list[schemas.ReviewOut]:
        """List the spans of a recording that people have checked."""
        return cast(list[schemas.ReviewOut], self._pages("GET", f"/recordings/{recording_id}/reviews", query={}))

    def create_review(
        self,
        recording_id: int,
        *,
        start_s: float,
        end_s: float,
        labels: Sequence[str] | Unset | None = UNSET,
        label_ids: Sequence[int] | Unset | None = UNSET,
        channel: int | Unset | None = UNSET,
        low_hz: float | Unset | None = UNSET,
        high_hz: float | Unset | None = UNSET,
        blind: bool | Unset = UNSET,
        uuid: str | Unset | None = UNSET,
    ) -> schemas.ReviewOut:
        """Say that a span was checked: labels without an annotation in it are absent."""
        return cast(
            schemas.ReviewOut,
            self._json(
                "POST",
                f"/recordings/{recording_id}/reviews",
                body={
                    "start_s": start_s,
                    "end_s": end_s,
                    "labels": labels,
                    "label_ids": label_ids,
                    "channel": channel,
                    "low_hz": low_hz,
                    "high_hz": high_hz,
                    "blind": blind,
                    "uuid": uuid,
                },
            ),
        )

    def decide(
        self,
        recording_id: int,
        *,
        start_s: float,
        end_s: float,
        label: str,
        present: bool,
        seen_batch_id: int | Unset | None = UNSET,
    ) -> schemas.DecisionOut:
        """Give a reviewer's verdict on a label in a span."""
        return cast(
            schemas.DecisionOut,
            self._json(
                "POST",
                f"/recordings/{recording_id}/decisions",
                body={
                    "start_s": start_s,
                    "end_s": end_s,
                    "label": label,
                    "present": present,
                    "seen_batch_id": seen_batch_id,
                },
            ),
        )

    def undo_batch(self, batch_id: int, *, again: bool | None = None) -> schemas.UndoneOut:
        """Take back one action, however many facts it touched."""
        return cast(schemas.UndoneOut, self._json("POST", f"/batches/{batch_id}/undo", query={"again": again}))
