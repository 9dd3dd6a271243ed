# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from typing import Literal, cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class PeopleRoutes(Transport):
    def create_invitation(
        self,
        project_id: int,
        *,
        role: Literal["viewer", "annotator", "reviewer", "owner"] | Unset = UNSET,
        days: int | Unset = UNSET,
        places: int | Unset = UNSET,
    ) -> schemas.NewInvitationOut:
        """Make a link with which people join, with a new account or their own. It is shown only in this reply."""
        return cast(
            schemas.NewInvitationOut,
            self._json(
                "POST", f"/projects/{project_id}/invitations", body={"role": role, "days": days, "places": places}
            ),
        )

    def list_invitations(self, project_id: int) -> list[schemas.InvitationOut]:
        """List the invitations that still work."""
        return cast(list[schemas.InvitationOut], self._json("GET", f"/projects/{project_id}/invitations")["items"])

    def withdraw_invitation(self, invitation_id: int) -> None:
        """Stop a link from working. Whoever has joined with it stays."""
        self._json("DELETE", f"/invitations/{invitation_id}")

    def list_accounts(self) -> list[schemas.AccountOut]:
        """List the server's accounts, for an administrator."""
        return cast(list[schemas.AccountOut], self._json("GET", "/accounts")["items"])

    def change_account(
        self, user_id: int, *, disabled: bool | Unset | None = UNSET, is_admin: bool | Unset | None = UNSET
    ) -> schemas.AccountOut:
        """Disable or enable an account, or make it an administrator."""
        return cast(
            schemas.AccountOut,
            self._json("PATCH", f"/accounts/{user_id}", body={"disabled": disabled, "is_admin": is_admin}),
        )

    def make_reset_link(self, user_id: int) -> schemas.LinkOut:
        """Make a one-time link with which someone sets a new password."""
        return cast(schemas.LinkOut, self._json("POST", f"/accounts/{user_id}/reset-link"))
