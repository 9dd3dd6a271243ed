# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class QueueRoutes(Transport):
    def next_clip(self, project_id: int) -> schemas.OfferOut | None:
        """Take a clip. Each call takes another, and one that goes unanswered for ten minutes returns to the queue."""
        return cast(schemas.OfferOut | None, self._json("POST", f"/projects/{project_id}/queue/next"))

    def answer_clip(
        self,
        offer_id: int,
        *,
        present: Sequence[str] | Unset = UNSET,
        unsure: Sequence[str] | Unset = UNSET,
        checked: Sequence[str] | Unset | None = UNSET,
        blind: bool | Unset = UNSET,
        version: int | Unset | None = UNSET,
    ) -> schemas.OfferOut:
        """Two empty lists mean that nothing is there. A second answer replaces the first, unless `version` is stale."""
        return cast(
            schemas.OfferOut,
            self._json(
                "POST",
                f"/queue/{offer_id}/answer",
                body={"present": present, "unsure": unsure, "checked": checked, "blind": blind, "version": version},
            ),
        )

    def renew_clip(self, offer_id: int) -> schemas.OfferOut:
        """Hold a clip for another ten minutes. If you have lost it, `notice` says why."""
        return cast(schemas.OfferOut, self._json("POST", f"/queue/{offer_id}/renew"))

    def skip_clip(self, offer_id: int) -> schemas.OfferOut:
        """Skip clip."""
        return cast(schemas.OfferOut, self._json("POST", f"/queue/{offer_id}/skip"))

    def undo_clip(self, offer_id: int) -> schemas.OfferOut:
        """Take back an answer or a skip, and hold the clip again. 409 if a colleague has taken the skipped clip."""
        return cast(schemas.OfferOut, self._json("POST", f"/queue/{offer_id}/undo"))
