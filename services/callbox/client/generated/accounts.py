# Written by `python -m tools.generate_client` from the OpenAPI document. Do not edit.

from typing import cast

from callbox.client.generated import schemas
from callbox.client.transport import UNSET, Transport, Unset


class AccountsRoutes(Transport):
    def get_me(self) -> schemas.UserOut:
        """Say whose token this is."""
        return cast(schemas.UserOut, self._json("GET", "/me"))

    def list_tokens(self) -> list[schemas.TokenOut]:
        """List your tokens, without their secrets."""
        return cast(list[schemas.TokenOut], self._json("GET", "/tokens")["items"])

    def create_token(
        self, *, name: str, days: int | Unset | None = UNSET, read_only: bool | Unset = UNSET
    ) -> schemas.NewTokenOut:
        """The token itself is shown only in this reply."""
        return cast(
            schemas.NewTokenOut,
            self._json("POST", "/tokens", body={"name": name, "days": days, "read_only": read_only}),
        )

    def revoke_token(self, token_id: int) -> None:
        """End one of your tokens at once."""
        self._json("DELETE", f"/tokens/{token_id}")
