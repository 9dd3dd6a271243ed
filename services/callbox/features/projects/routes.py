from fastapi import APIRouter

from callbox.api.dependencies import BackendDependency, CurrentUser
from callbox.api.pagination import Page
from callbox.api.schemas import Id
from callbox.features.labels.service import ensure_labels
from callbox.features.projects import access, service
from callbox.features.projects.members import service as member_service
from callbox.features.projects.schemas import MemberIn, MemberOut, ProjectIn, ProjectOut, ProjectPatch

router = APIRouter(tags=["Projects"])


@router.get("/projects", operation_id="list_projects")
def list_projects(backend: BackendDependency, actor: CurrentUser) -> Page[ProjectOut]:
    with backend.read() as session:
        return Page(
            items=[ProjectOut.model_validate(project) for project in service.list_projects(session, actor=actor)]
        )


@router.post("/projects", operation_id="create_project", status_code=201)
def create_project(backend: BackendDependency, actor: CurrentUser, body: ProjectIn) -> ProjectOut:
    with backend.write() as session:
        project = service.create_project(session, actor=actor, name=body.name, embedder=body.embedder)
        ensure_labels(session, project, body.labels)
        return ProjectOut.model_validate(project)


@router.get("/projects/{project_id}", operation_id="get_project")
def get_project(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> ProjectOut:
    with backend.read() as session:
        return ProjectOut.model_validate(access.get_project(session, actor=actor, project_id=project_id, role="viewer"))


@router.patch("/projects/{project_id}", operation_id="describe_project")
def update_project(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: ProjectPatch) -> ProjectOut:
    """Change the fields that are sent."""
    with backend.write() as session:
        values = body.model_dump(exclude_none=True)
        project = service.update_project(session, actor=actor, project_id=project_id, **values)
        return ProjectOut.model_validate(project)


@router.get("/projects/{project_id}/members", operation_id="list_members")
def list_members(backend: BackendDependency, actor: CurrentUser, project_id: Id) -> Page[MemberOut]:
    with backend.read() as session:
        project_members = member_service.list_members(session, actor=actor, project_id=project_id)
        return Page(items=[MemberOut.model_validate(member) for member in project_members])


@router.post("/projects/{project_id}/members", operation_id="set_member")
def set_member(backend: BackendDependency, actor: CurrentUser, project_id: Id, body: MemberIn) -> MemberOut:
    """Add an existing account to the project, or change its role."""
    with backend.write() as session:
        member = member_service.set_member(session, actor=actor, project_id=project_id, name=body.name, role=body.role)
        return MemberOut.model_validate(member)


@router.delete("/projects/{project_id}/members/{user_id}", operation_id="remove_member", status_code=204)
def remove_member(backend: BackendDependency, actor: CurrentUser, project_id: Id, user_id: Id) -> None:
    with backend.write() as session:
        member_service.remove_member(session, actor=actor, project_id=project_id, user_id=user_id)
