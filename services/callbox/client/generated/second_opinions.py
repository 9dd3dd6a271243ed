# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import Transport


class SecondOpinionsRoutes(Transport):
    def get_agreement(self, project_id: int) -> schemas.Agreement:
        """Compare blind answers on the same clips, by label and by person."""
        return cast(schemas.Agreement, self._result("GET", f"/projects/{project_id}/agreement"))

    def list_cases(
        self, project_id: int, *, cursor: str | None = None, limit: int | None = None
    ) -> list[schemas.CaseOut]:
        """List the disagreements and unsure answers that wait for `POST /recordings/{id}/decisions`, oldest first."""
        return cast(
            list[schemas.CaseOut],
            self._result("GET", f"/projects/{project_id}/cases", query={"cursor": cursor, "limit": limit})["items"],
        )
