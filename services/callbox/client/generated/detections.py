# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from pathlib import Path
from typing import BinaryIO, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class DetectionsRoutes(Transport):
    def list_model_versions(self, project_id: int, *, count: int | None = None) -> list[schemas.ModelVersionOut]:
        """List the classifier's newest versions."""
        return cast(
            list[schemas.ModelVersionOut],
            self._json("GET", f"/projects/{project_id}/models", query={"count": count})["items"],
        )

    def train_model_version(self, project_id: int) -> schemas.JobOut:
        """Train the classifier now, on all that has been labelled."""
        return cast(schemas.JobOut, self._json("POST", f"/projects/{project_id}/models"))

    def run_detector(self, project_id: int, *, model_id: int | Unset | None = UNSET) -> schemas.DetectorOut:
        """Run a model version in the background, over every ready recording that it has not been through."""
        return cast(
            schemas.DetectorOut, self._json("POST", f"/projects/{project_id}/detectors", body={"model_id": model_id})
        )

    def list_detectors(self, project_id: int) -> list[schemas.DetectorOut]:
        """List the model versions that have been run, and the imported results."""
        return cast(list[schemas.DetectorOut], self._json("GET", f"/projects/{project_id}/detectors")["items"])

    def list_detected_labels(self, detector_id: int) -> list[schemas.LabelSummary]:
        """Count each label's detections, and give its threshold."""
        return cast(list[schemas.LabelSummary], self._json("GET", f"/detectors/{detector_id}/labels")["items"])

    def list_recording_detections(
        self, recording_id: int, *, detector_id: int | None = None
    ) -> schemas.RecordingDetections:
        """Give one recording's detections: from each label's threshold or, without one, from a score of 0.5."""
        return cast(
            schemas.RecordingDetections,
            self._json("GET", f"/recordings/{recording_id}/detections", query={"detector_id": detector_id}),
        )

    def export_model(self, detector_id: int, *, to: str | Path | BinaryIO) -> Path | None:
        """Download one ONNX file from audio to scores, with its labels and thresholds."""
        return self._download("GET", f"/detectors/{detector_id}/model", to=to)

    def list_detections(
        self,
        project_id: int,
        *,
        recording_id: int | None = None,
        species: str | None = None,
        min_score: float | None = None,
    ) -> list[schemas.DetectionOut]:
        """List a model's imported results. They are not annotations, and nothing learns from them."""
        return cast(
            list[schemas.DetectionOut],
            self._pages(
                "GET",
                f"/projects/{project_id}/detections",
                query={"recording_id": recording_id, "species": species, "min_score": min_score},
            ),
        )

    def get_validation(self, detector_id: int, *, label: str, precision: float | None = None) -> schemas.ValidationOut:
        """Give a label's clips to answer, and its precision at each threshold so far."""
        return cast(
            schemas.ValidationOut,
            self._json("GET", f"/detectors/{detector_id}/validation", query={"label": label, "precision": precision}),
        )

    def draw_sample(
        self,
        detector_id: int,
        *,
        label: str,
        precision: float | Unset = UNSET,
        count: int | Unset = UNSET,
        afresh: bool | Unset = UNSET,
    ) -> schemas.ValidationOut:
        """Draw clips of a label's detections, stratified by score, or add to those drawn."""
        return cast(
            schemas.ValidationOut,
            self._json(
                "POST",
                f"/detectors/{detector_id}/validation",
                body={"label": label, "precision": precision, "count": count, "afresh": afresh},
            ),
        )

    def save_threshold(self, detector_id: int, *, label: str, precision: float | Unset = UNSET) -> schemas.ThresholdOut:
        """Save the lowest threshold whose 95% interval reaches the precision. 409 if the answers cannot show one."""
        return cast(
            schemas.ThresholdOut,
            self._json("POST", f"/detectors/{detector_id}/thresholds", body={"label": label, "precision": precision}),
        )
