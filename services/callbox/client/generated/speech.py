# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import Transport


class SpeechRoutes(Transport):
    def list_muted_spans(self, recording_id: int) -> list[schemas.SpeechOut]:
        """List the spans that are muted for viewers and annotators."""
        return cast(list[schemas.SpeechOut], self._json("GET", f"/recordings/{recording_id}/speech")["items"])

    def report_speech(self, recording_id: int, *, start_s: float, end_s: float) -> schemas.SpeechOut:
        """Mute speech that screening missed."""
        return cast(
            schemas.SpeechOut,
            self._json("POST", f"/recordings/{recording_id}/speech", body={"start_s": start_s, "end_s": end_s}),
        )

    def list_speech(self, project_id: int, *, cleared: bool | None = None) -> list[schemas.SpeechOut]:
        """List a project's muted spans, or those that were cleared."""
        return cast(
            list[schemas.SpeechOut], self._pages("GET", f"/projects/{project_id}/speech", query={"cleared": cleared})
        )

    def judge_speech(self, speech_id: int, *, cleared: bool) -> schemas.SpeechOut:
        """Clear a false alarm, or mute it again."""
        return cast(schemas.SpeechOut, self._json("PATCH", f"/speech/{speech_id}", body={"cleared": cleared}))
