from dataclasses import dataclass

from tests.support.api_user import ApiUser
from tests.support.app_server import AppServer


@dataclass
class TeamProject:
    """A project with one recording. Ana owns it, Bo and Cy annotate, and Dee reviews."""

    server: AppServer
    project_id: int
    recording_id: int
    ana: ApiUser
    bo: ApiUser
    cy: ApiUser
    dee: ApiUser

    @property
    def project(self):
        return f"/projects/{self.project_id}"

    @property
    def recording(self):
        return f"/recordings/{self.recording_id}"

    def draw_box(self, user, **fields):
        return user.post(f"{self.recording}/annotations", **{"start_s": 1, "end_s": 2, "label": "Wren"} | fields)

    def claim_clip(self, user):
        return user.post(f"{self.project}/queue/next")

    def answer_clip(self, user, *present, unsure=()):
        return user.post(f"/queue/{self.claim_clip(user)['id']}/answer", present=present, unsure=unsure)

    def list_box_labels(self):
        return sorted(annotation["label"] for annotation in self.ana.items(f"{self.recording}/annotations"))


def create_team_project(server):
    ana = server.create_user("ana", admin=True)
    project_id = ana.create_project()
    recording_id = ana.upload(project_id)
    server.run_jobs()
    roles = {"bo": "annotator", "cy": "annotator", "dee": "reviewer"}
    others = [ana.add_screened_member(project_id, server.create_user(name), role) for name, role in roles.items()]
    return TeamProject(server, project_id, recording_id, ana, *others)
