# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from collections.abc import Sequence
from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, File, Transport, Unset


class UploadsRoutes(Transport):
    def upload_recording(self, project_id: int, *, file: File, name: str | Unset = UNSET) -> schemas.AddedRecording:
        """Add one file in one request. A file that cannot be read gives a recording whose status is `failed`."""
        return cast(
            schemas.AddedRecording,
            self._json("POST", f"/projects/{project_id}/recordings", form={"name": name}, files={"file": file}),
        )

    def upload_recordings(
        self, project_id: int, *, files: Sequence[File], names: Sequence[str] | Unset | None = UNSET
    ) -> list[schemas.AddedRecording]:
        """Add up to 100 small files, 32 MiB in all, in one request. Gives their recordings in the same order."""
        return cast(
            list[schemas.AddedRecording],
            self._json(
                "POST", f"/projects/{project_id}/recordings/batch", form={"names": names}, files={"files": files}
            )["items"],
        )

    def find_known_recordings(self, project_id: int, *, fingerprints: Sequence[str]) -> list[schemas.KnownRecording]:
        """Find recordings by fingerprint. A file need not be sent if its SHA-256 is that of one of them."""
        return cast(
            list[schemas.KnownRecording],
            self._json("POST", f"/projects/{project_id}/recordings/known", body={"fingerprints": fingerprints})[
                "items"
            ],
        )

    def start_upload(
        self, project_id: int, *, name: str, size: int, fingerprint: str, modified: str | Unset = UNSET
    ) -> schemas.UploadOut:
        """Begin an upload in parts, or learn where your earlier one of the same file stopped."""
        return cast(
            schemas.UploadOut,
            self._json(
                "POST",
                f"/projects/{project_id}/uploads",
                body={"name": name, "size": size, "fingerprint": fingerprint, "modified": modified},
            ),
        )

    def send_upload_part(self, upload_id: int, *, offset: int, content: bytes) -> schemas.UploadOut:
        """Add up to 32 MiB. A wrong `offset` gets 409, with the right one in `received`."""
        return cast(
            schemas.UploadOut, self._json("PATCH", f"/uploads/{upload_id}", query={"offset": offset}, content=content)
        )

    def cancel_upload(self, upload_id: int) -> None:
        """Drop an unfinished upload now, instead of after a week."""
        self._json("DELETE", f"/uploads/{upload_id}")

    def finish_upload(self, upload_id: int) -> schemas.AddedRecording:
        """Make a recording of an upload whose parts have all arrived."""
        return cast(schemas.AddedRecording, self._json("POST", f"/uploads/{upload_id}/finish"))
