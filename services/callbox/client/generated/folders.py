# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.
# ruff: noqa: E501

from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import Transport


class FoldersRoutes(Transport):
    def list_folders(self, project_id: int) -> list[schemas.FolderOut]:
        """List the folders on the server that the project reads in place."""
        return cast(list[schemas.FolderOut], self._json("GET", f"/projects/{project_id}/folders")["items"])

    def register_folder(self, project_id: int, *, path: str) -> schemas.FolderOut:
        """Register a folder on the server, within those granted to the project, and start its scan. An administrator can register any allowed folder, which grants it."""
        return cast(schemas.FolderOut, self._json("POST", f"/projects/{project_id}/folders", body={"path": path}))

    def rescan_folder(self, folder_id: int) -> schemas.FolderOut:
        """Pick up new files, relink moved ones, and mark those that are gone as missing."""
        return cast(schemas.FolderOut, self._json("POST", f"/folders/{folder_id}/scan"))

    def remove_folder(self, folder_id: int) -> None:
        """Stop reading a folder. Its recordings become missing and keep their annotations; no file is deleted."""
        self._json("DELETE", f"/folders/{folder_id}")

    def list_skipped_files(self, folder_id: int) -> list[schemas.SkippedFileOut]:
        """List the files and subfolders that the folder's last scan left out, each with the reason."""
        return cast(list[schemas.SkippedFileOut], self._pages("GET", f"/folders/{folder_id}/skipped-files", query={}))

    def browse_folders(self, project_id: int, *, path: str | None = None) -> schemas.FolderListing:
        """List the folders that you can register in the project, or the folders inside `path`."""
        return cast(
            schemas.FolderListing, self._json("GET", f"/projects/{project_id}/folders/allowed", query={"path": path})
        )

    def list_directory_grants(self) -> list[schemas.DirectoryGrantOut]:
        """List which project can read which directory on the server. For administrators."""
        return cast(list[schemas.DirectoryGrantOut], self._json("GET", "/directory-grants")["items"])

    def create_directory_grant(self, *, project_id: int, path: str) -> schemas.DirectoryGrantOut:
        """Let a project's owners browse and register a directory within CALLBOX_ALLOWED_FOLDERS. For administrators."""
        return cast(
            schemas.DirectoryGrantOut,
            self._json("POST", "/directory-grants", body={"project_id": project_id, "path": path}),
        )

    def revoke_directory_grant(self, grant_id: int) -> None:
        """Revoke a grant. Its recordings become missing and keep their annotations. For administrators."""
        self._json("DELETE", f"/directory-grants/{grant_id}")
