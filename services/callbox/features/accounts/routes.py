from fastapi import APIRouter

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.schemas import Id
from callbox.features.accounts import credentials
from callbox.features.accounts.schemas import NewTokenOut, TokenIn, TokenOut, UserOut

router = APIRouter(tags=["Accounts"])


@router.get("/me", operation_id="get_me")
def get_me(actor: CurrentUser) -> UserOut:
    """Say whose token this is."""
    return UserOut.model_validate(actor)


@router.get("/tokens", operation_id="list_tokens")
def list_tokens(backend: BackendDependency, actor: CurrentUser) -> Page[TokenOut]:
    """List your tokens, without their secrets."""
    with backend.read() as session:
        return Page(items=[TokenOut.model_validate(token) for token in credentials.list_tokens(session, actor=actor)])


@router.post("/tokens", operation_id="create_token", status_code=201)
def create_token(backend: BackendDependency, actor: CurrentUser, body: TokenIn) -> NewTokenOut:
    """The token itself is shown only in this reply."""
    with backend.write() as session:
        token, secret = credentials.create_token(session, actor=actor, **body.model_dump())
    return NewTokenOut(**TokenOut.model_validate(token).model_dump(), token=secret)


@router.delete("/tokens/{token_id}", operation_id="revoke_token", status_code=204)
def revoke_token(backend: BackendDependency, actor: CurrentUser, token_id: Id) -> None:
    """End one of your tokens at once."""
    with backend.write() as session:
        credentials.revoke_token(session, actor=actor, token_id=token_id)
