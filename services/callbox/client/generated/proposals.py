# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class ProposalsRoutes(Transport):
    def propose_boxes(self, recording_id: int, *, count: int | Unset = UNSET) -> list[schemas.ProposalOut]:
        """Propose boxes where none is yet, best first. None is an annotation until it is accepted."""
        return cast(
            list[schemas.ProposalOut],
            self._result("POST", f"/recordings/{recording_id}/proposals", body={"count": count})["items"],
        )

    def accept_proposal(
        self,
        proposal_id: int,
        *,
        start_s: float | Unset = UNSET,
        end_s: float | Unset = UNSET,
        low_hz: float | Unset | None = UNSET,
        high_hz: float | Unset | None = UNSET,
        label: str | Unset | None = UNSET,
        label_id: int | Unset | None = UNSET,
        sure: bool | Unset = UNSET,
    ) -> schemas.AnnotationOut:
        """Make a proposal an annotation, as it is or edited."""
        return cast(
            schemas.AnnotationOut,
            self._json(
                "POST",
                f"/proposals/{proposal_id}/accept",
                body={
                    "start_s": start_s,
                    "end_s": end_s,
                    "low_hz": low_hz,
                    "high_hz": high_hz,
                    "label": label,
                    "label_id": label_id,
                    "sure": sure,
                },
            ),
        )

    def reject_proposal(self, proposal_id: int) -> schemas.RejectedOut:
        """Turn a proposal down. It is not offered again, and the models learn from it; it clears nothing."""
        return cast(schemas.RejectedOut, self._json("POST", f"/proposals/{proposal_id}/reject"))
