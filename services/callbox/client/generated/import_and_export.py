# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.
# ruff: noqa: E501

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import BinaryIO, Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, File, Transport, Unset


class ImportAndExportRoutes(Transport):
    def export_project(
        self,
        project_id: int,
        *,
        recording_id: Sequence[int] | None = None,
        site: Sequence[str] | None = None,
        from_date: date | str | None = None,
        to_date: date | str | None = None,
        label: Sequence[str] | None = None,
        author: Sequence[str] | None = None,
        origin: Sequence[Literal["drawn", "queue", "lasso", "proposal", "grid", "import"]] | None = None,
        sure_only: bool | None = None,
        format: Literal["csv", "reviews", "windows", "raven", "raven-zip", "audacity", "aoef", "clips", "embeddings"]
        | None = None,
        to: str | Path | BinaryIO,
    ) -> Path | None:
        """Download annotations, reviews, windows, clips or embeddings. Clips may have to be screened for speech first."""
        return self._download(
            "GET",
            f"/projects/{project_id}/export",
            query={
                "recording_id": recording_id,
                "site": site,
                "from_date": from_date,
                "to_date": to_date,
                "label": label,
                "author": author,
                "origin": origin,
                "sure_only": sure_only,
                "format": format,
            },
            to=to,
        )

    def import_tables(
        self,
        project_id: int,
        *,
        dry_run: bool | Unset = UNSET,
        recording_id: int | Unset | None = UNSET,
        label_column: str | Unset | None = UNSET,
        read_as: Sequence[str] | Unset = UNSET,
        complete: Literal["no", "table_labels", "all_labels"] | Unset = UNSET,
        skip_unmatched: bool | Unset = UNSET,
        scores_by_people: bool | Unset = UNSET,
        replace: bool | Unset | None = UNSET,
        file: Sequence[File],
    ) -> schemas.ImportReport:
        """Import Raven, Audacity, BirdNET, CSV or AOEF files, all or none. The reply is 200 where nothing was stored."""
        return cast(
            schemas.ImportReport,
            self._json(
                "POST",
                f"/projects/{project_id}/imports",
                form={
                    "dry_run": dry_run,
                    "recording_id": recording_id,
                    "label_column": label_column,
                    "read_as": read_as,
                    "complete": complete,
                    "skip_unmatched": skip_unmatched,
                    "scores_by_people": scores_by_people,
                    "replace": replace,
                },
                files={"file": file},
            ),
        )

    def list_imports(self, project_id: int) -> list[schemas.PastImport]:
        """List the imports, the newest first. Undo one through its batch."""
        return cast(list[schemas.PastImport], self._pages("GET", f"/projects/{project_id}/imports", query={}))
