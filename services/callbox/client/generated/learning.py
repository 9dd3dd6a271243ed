# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from datetime import date
from typing import Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class LearningRoutes(Transport):
    def get_queue_plan(self, project_id: int) -> schemas.QueuePlan:
        """Give the queue's strategy, the labels in focus, and its limits by site, date and time of day."""
        return cast(schemas.QueuePlan, self._json("GET", f"/projects/{project_id}/queue/plan"))

    def set_queue_plan(
        self,
        project_id: int,
        *,
        strategy: Literal["default", "random", "ratio-max", "clustering", "coreset"] | Unset = UNSET,
        focus: Sequence[str] | Unset = UNSET,
        site_ids: Sequence[int] | Unset = UNSET,
        since: date | str | Unset | None = UNSET,
        until: date | str | Unset | None = UNSET,
        from_time: str | Unset | None = UNSET,
        to_time: str | Unset | None = UNSET,
    ) -> schemas.QueuePlan:
        """Replace the whole plan, as an owner. It applies at once, also to clips that people hold."""
        return cast(
            schemas.QueuePlan,
            self._json(
                "PUT",
                f"/projects/{project_id}/queue/plan",
                body={
                    "strategy": strategy,
                    "focus": focus,
                    "site_ids": site_ids,
                    "since": since,
                    "until": until,
                    "from_time": from_time,
                    "to_time": to_time,
                },
            ),
        )

    def get_learning(self, project_id: int) -> schemas.Learning:
        """Give each label's examples, precision, recall and curve. With 202, ask again when `job` is done."""
        return cast(schemas.Learning, self._json("GET", f"/projects/{project_id}/learning"))

    def start_replay(
        self,
        project_id: int,
        *,
        classifier: Literal["paper", "default"] | Unset = UNSET,
        strategies: Sequence[Literal["default", "random", "ratio-max", "clustering", "coreset"]] | Unset = UNSET,
        labels: Sequence[str] | Unset = UNSET,
        budget: int | Unset = UNSET,
        seeds: int | Unset = UNSET,
    ) -> schemas.ReplayOut:
        """Simulate strategies on the fully reviewed recordings, as a reviewer. It ends an unfinished replay."""
        return cast(
            schemas.ReplayOut,
            self._json(
                "POST",
                f"/projects/{project_id}/replays",
                body={
                    "classifier": classifier,
                    "strategies": strategies,
                    "labels": labels,
                    "budget": budget,
                    "seeds": seeds,
                },
            ),
        )

    def get_replay(self, replay_id: int) -> schemas.ReplayOut:
        """Give a replay's job and, once that is done, its result."""
        return cast(schemas.ReplayOut, self._json("GET", f"/replays/{replay_id}"))

    def get_replay_report(self, replay_id: int) -> bytes:
        """Download a finished replay's report, with its plots."""
        return self._bytes("GET", f"/replays/{replay_id}/report")
