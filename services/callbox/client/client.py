from collections.abc import Callable
from pathlib import Path

from callbox.client.generated import Api
from callbox.client.generated.schemas import JobOut, ProgressOut, ProjectOut
from callbox.client.transport import CallboxError, iter_polls
from callbox.client.uploading import Sent, Uploader, list_local_files


class Client(Api):
    """A method for each REST route, and a few that take several requests. Replies are typed dictionaries."""

    def find_project(self, name_or_id: str | int | None = None) -> ProjectOut:
        """Find a project by its name, in any letter case, or its id. With neither, give the only one."""
        projects, requested = self.list_projects(), str(name_or_id).strip().casefold()
        name_matches = [
            project for project in projects if name_or_id is None or project["name"].casefold() == requested
        ]
        id_matches = [project for project in projects if str(project["id"]) == requested]
        matches = id_matches if isinstance(name_or_id, int) or not name_matches else name_matches
        if len(matches) == 1:
            return matches[0]
        choices = ", ".join(f"{project['name']} (id {project['id']})" for project in matches or projects) or "none yet"
        if matches:
            raise CallboxError(f"Say which project: {choices}.", status=409)
        raise CallboxError(f"There is no such project. Yours are: {choices}.", status=404)

    def upload(self, project_id: int, *paths: Path | str, parallel: int = 4) -> list[Sent]:
        """Upload files and folders. What the project has is skipped, and a cut upload goes on where it stopped."""
        return list(Uploader(self, project_id).send_all(list_local_files(map(Path, paths)), parallel=parallel))

    def wait_for_job(self, job_id: int) -> JobOut:
        """Wait until a job is done. Raises `CallboxError` with the reason if it fails."""
        job: JobOut = self._wait_for_job(job_id)
        return job

    def wait_until_embedded(
        self, project_id: int, *, on_progress: Callable[[ProgressOut], object] = lambda _: None
    ) -> ProgressOut:
        """Wait until each of a project's recordings is ready or has failed."""
        polls = iter_polls()
        while True:
            next(polls)
            on_progress(progress := self.get_embedding_progress(project_id))
            if not progress["processing"]:
                return progress
