# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from typing import Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class RecordingsRoutes(Transport):
    def list_recordings(
        self,
        project_id: int,
        *,
        status: Literal["processing", "ready", "failed"] | None = None,
        site_id: int | None = None,
        search: str | None = None,
        missing: bool | None = None,
        time_status: Literal["never-set", "no-zone", "gap", "overlap", "unknown"] | None = None,
        recording_ids: Sequence[int] | None = None,
    ) -> list[schemas.RecordingOut]:
        """List a project's recordings, in the order in which they were added."""
        return cast(
            list[schemas.RecordingOut],
            self._pages(
                "GET",
                f"/projects/{project_id}/recordings",
                query={
                    "status": status,
                    "site_id": site_id,
                    "search": search,
                    "missing": missing,
                    "time_status": time_status,
                    "recording_ids": recording_ids,
                },
            ),
        )

    def get_recording(self, recording_id: int) -> schemas.RecordingOut:
        """Describe one recording."""
        return cast(schemas.RecordingOut, self._json("GET", f"/recordings/{recording_id}"))

    def get_embedding_progress(self, project_id: int) -> schemas.ProgressOut:
        """Count the recordings that are waiting, ready, failed and missing."""
        return cast(schemas.ProgressOut, self._json("GET", f"/projects/{project_id}/embedding"))

    def reembed(
        self,
        project_id: int,
        *,
        embedder: Literal["birdnet", "spectral"] | Unset | None = UNSET,
        speed: float | Unset | None = UNSET,
        overlap: float | Unset | None = UNSET,
        channel: int | Unset | None = UNSET,
    ) -> schemas.ProjectOut:
        """Embed the project's recordings anew, or try the failed ones again. Labels, annotations and reviews stay."""
        return cast(
            schemas.ProjectOut,
            self._json(
                "POST",
                f"/projects/{project_id}/embedding",
                body={"embedder": embedder, "speed": speed, "overlap": overlap, "channel": channel},
            ),
        )

    def get_hearing(self, project_id: int) -> schemas.HearingOut:
        """Say what the project's embedder can hear."""
        return cast(schemas.HearingOut, self._json("GET", f"/projects/{project_id}/hearing"))
