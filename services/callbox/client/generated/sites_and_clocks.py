# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.
# ruff: noqa: E501

from collections.abc import Sequence
from datetime import datetime
from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, File, Transport, Unset


class SitesAndClocksRoutes(Transport):
    def list_sites(self, project_id: int) -> list[schemas.SiteOut]:
        """List a project's sites by name."""
        return cast(list[schemas.SiteOut], self._json("GET", f"/projects/{project_id}/sites")["items"])

    def create_site(
        self,
        project_id: int,
        *,
        name: str,
        latitude: float | Unset | None = UNSET,
        longitude: float | Unset | None = UNSET,
        zone: str | Unset | None = UNSET,
        aliases: Sequence[str] | Unset = UNSET,
    ) -> schemas.SiteOut:
        """Add a site. Recordings without one join it if a folder, prefix or recorder of theirs has its name or an alias."""
        return cast(
            schemas.SiteOut,
            self._json(
                "POST",
                f"/projects/{project_id}/sites",
                body={"name": name, "latitude": latitude, "longitude": longitude, "zone": zone, "aliases": aliases},
            ),
        )

    def update_site(
        self,
        site_id: int,
        *,
        name: str | Unset | None = UNSET,
        latitude: float | Unset | None = UNSET,
        longitude: float | Unset | None = UNSET,
        zone: str | Unset | None = UNSET,
        aliases: Sequence[str] | Unset | None = UNSET,
    ) -> schemas.SiteOut:
        """Change a site. Its recordings' times follow its zone."""
        return cast(
            schemas.SiteOut,
            self._json(
                "PATCH",
                f"/sites/{site_id}",
                body={"name": name, "latitude": latitude, "longitude": longitude, "zone": zone, "aliases": aliases},
            ),
        )

    def delete_site(self, site_id: int) -> None:
        """Remove a site. Its recordings stay, without one."""
        self._json("DELETE", f"/sites/{site_id}")

    def import_sites(self, project_id: int, *, file: File) -> schemas.SiteImportOut:
        """Add or update sites from a table with the columns site, latitude, longitude, time zone and folder."""
        return cast(
            schemas.SiteImportOut,
            self._json("POST", f"/projects/{project_id}/sites/import", form={}, files={"file": file}),
        )

    def make_sites_from_folders(
        self, project_id: int, *, level: int, zone: str | Unset | None = UNSET
    ) -> schemas.PlacedOut:
        """Put each recording without a site into the one that its folder names, making the site if need be."""
        return cast(
            schemas.PlacedOut,
            self._json("POST", f"/projects/{project_id}/sites/from-folders", body={"level": level, "zone": zone}),
        )

    def set_recordings_site(
        self, project_id: int, *, selection: schemas.Selection, site_id: int | None
    ) -> schemas.PlacedOut:
        """Move the selected recordings to a site, or to none."""
        return cast(
            schemas.PlacedOut,
            self._json(
                "POST", f"/projects/{project_id}/recordings/site", body={"selection": selection, "site_id": site_id}
            ),
        )

    def list_clock_corrections(self, project_id: int) -> list[schemas.CorrectionOut]:
        """List the corrections made so far, the undone ones too."""
        return cast(
            list[schemas.CorrectionOut], self._json("GET", f"/projects/{project_id}/clock-corrections")["items"]
        )

    def correct_clocks(
        self,
        project_id: int,
        *,
        selection: schemas.Selection,
        shift_s: float | Unset | None = UNSET,
        first_start: datetime | str | Unset | None = UNSET,
    ) -> schemas.CorrectionOut:
        """Shift the start times of the selected recordings."""
        return cast(
            schemas.CorrectionOut,
            self._json(
                "POST",
                f"/projects/{project_id}/clock-corrections",
                body={"selection": selection, "shift_s": shift_s, "first_start": first_start},
            ),
        )

    def preview_clock_correction(
        self,
        project_id: int,
        *,
        selection: schemas.Selection,
        shift_s: float | Unset | None = UNSET,
        first_start: datetime | str | Unset | None = UNSET,
    ) -> schemas.CorrectionPreviewOut:
        """Describe what a correction would change, without applying it."""
        return cast(
            schemas.CorrectionPreviewOut,
            self._json(
                "POST",
                f"/projects/{project_id}/clock-corrections/preview",
                body={"selection": selection, "shift_s": shift_s, "first_start": first_start},
            ),
        )

    def undo_clock_correction(self, correction_id: int) -> schemas.CorrectionOut:
        """Take one correction back. Later ones stay."""
        return cast(schemas.CorrectionOut, self._json("POST", f"/clock-corrections/{correction_id}/undo"))
