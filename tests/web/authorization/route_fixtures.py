"""Two projects with one resource of each kind, for the permission test of all routes."""

import sqlite3
from contextlib import closing

from sqlalchemy import update

from callbox.features.projects.tables import ROLES
from callbox.features.proposals.tables import Proposal
from callbox.features.queue.tables import Replay
from callbox.features.recordings.tables import Recording
from tests.support.api_user import PASSWORD
from tests.support.audio import encode_wav, synthesize_tones

MUTED_S = (9, 12)
# The coordinates of the site and of the recorder.
COORDINATES = ((51.7391, -1.3462), (51.7458, -1.3527))
FILES = {
    "sound": ("new.wav", encode_wav(synthesize_tones(1, (0.2, 0.6, 3000)))),
    "table": ("boxes.csv", b"recording,start_s,end_s,label\ndawn_20260514_050000.wav,4,5,Wren\n"),
    "sites": ("sites.csv", b"site\nRidge\n"),
    "bytes": ("", b"RIFF"),
}


class RouteFixtures:
    """One user owns both projects, so that only mixing their ids can cause a rejection."""

    def __init__(self, server, directory):
        self.server = server
        self.people = {name: server.create_user(name) for name in (*ROLES, "outsider")}
        self.people["admin"] = server.create_user("admin", admin=True)
        self._values = {"password": PASSWORD, "folder": directory, "fingerprint": "0" * 64}
        self._values |= {"name": "magma", "level": 9, "index": 0}
        self._primary_ids = self._create_project("Ours", ROLES)
        self.foreign_ids = self._create_project("Theirs", ["owner"])["owner"]
        self._tokens = {name: person.post("/tokens", name="Spare")["id"] for name, person in self.people.items()}

    def get_values(self, caller):
        """Return the template values for `caller`. Offers, uploads and batches are per user where the role allows."""
        return (
            self._values
            | self._primary_ids.get(caller, self._primary_ids["annotator"])
            | {"token_id": self._tokens.get(caller, 1)}
        )

    def save_database(self):
        self._saved = sqlite3.connect(":memory:")
        with closing(self._connect_database()) as live:
            live.backup(self._saved)

    def restore_database(self):
        with closing(self._connect_database()) as live:
            self._saved.backup(live)

    def _connect_database(self):
        live = sqlite3.connect(self.server.settings.data_dir / "callbox.db", timeout=60)
        live.execute("PRAGMA synchronous = OFF")
        return live

    def _create_project(self, name, roles):
        owner, server = self.people["owner"], self.server
        project_id = owner.create_project(["Wren", "Robin", f"{name} only"], name=name)
        project = f"/projects/{project_id}"
        colleague = owner.add_screened_member(project_id, server.create_user(f"{name} colleague"))
        for role in roles:
            owner.add_screened_member(project_id, self.people[role], role)
        coordinates = dict(zip(("latitude", "longitude"), COORDINATES[0], strict=True))
        site_id = owner.post(f"{project}/sites", name=f"{name} marsh", zone="UTC", **coordinates)["id"]
        audio = encode_wav(synthesize_tones(18, (1, 2, 3000), (*MUTED_S, 500)))
        recording_id = owner.upload(project_id, audio, name=f"{name} marsh/dawn_20260514_050000.wav")
        recording = f"/recordings/{recording_id}"
        binned_id = owner.delete(f"/recordings/{owner.upload(project_id, duration_s=1)}")["id"]
        annotation = colleague.post(f"{recording}/annotations", start_s=1, end_s=2, label="Wren", sure=False)
        colleague.post(f"{recording}/annotations", start_s=0, end_s=12, label="Robin")
        colleague.post(f"{recording}/annotations", start_s=1, end_s=2, label="Wren")
        colleague.post(f"{recording}/reviews", start_s=0, end_s=6)
        grant = {"project_id": project_id, "path": str(self._values["folder"])}
        ids = {
            "project_id": project_id,
            "grant_id": self.people["admin"].request_json("POST", "/directory-grants", json=grant)["id"],
            "recording_id": recording_id,
            "site_id": site_id,
            "user_id": colleague.id,
            "binned_id": binned_id,
            "annotation_id": annotation["id"],
            "label_id": annotation["label_id"],
            "speech_id": owner.post(f"{recording}/speech", start_s=MUTED_S[0], end_s=MUTED_S[1])["id"],
            "pin_id": owner.post(f"/annotations/{annotation['id']}/pin")["id"],
            "invitation_id": owner.post(f"{project}/invitations", days=1)["id"],
            "version_id": owner.post(f"{project}/versions", name="One")["id"],
            "folder_id": owner.request_json("POST", f"{project}/folders", json={"path": str(self._values["folder"])})[
                "id"
            ],
            "correction_id": owner.post(f"{project}/clock-corrections", selection={}, shift_s=60)["id"],
            "example_id": owner.request_json("POST", f"{project}/search/examples", files={"file": FILES["sound"]})[
                "id"
            ],
        }
        server.run_jobs()
        ids["model_id"] = owner.items(f"{project}/models")[0]["id"]
        ids["detector_id"] = owner.post(f"{project}/detectors")["id"]
        server.run_jobs("detections")
        ids["job_id"] = owner.items(f"{project}/jobs")[0]["id"]
        ids |= self._insert_model_rows(project_id, recording_id)
        workers = [role for role in roles if role != "viewer"]
        return {
            role: ids | self._create_user_resources(self.people[role], role, project, recording) for role in workers
        }

    def _insert_model_rows(self, project_id, recording_id):
        """Write the rows that only minutes of training would make."""
        box = {"start_s": 4, "end_s": 5, "low_hz": 1000, "high_hz": 2000, "channel": 0, "score": 0.9}
        proposal = Proposal(project_id=project_id, recording_id=recording_id, models_key="", rank=0, **box)
        replay = Replay(project_id=project_id, space="", protocol={}, strategies=[], label_ids=[])
        with self.server.backend.write() as session:
            session.add_all([proposal, replay])
            coordinates = dict(zip(("latitude", "longitude"), COORDINATES[1], strict=True))
            exact_name = "dawn [{latitude} {longitude}].wav".format(**coordinates)
            session.execute(update(Recording).filter_by(id=recording_id).values(**coordinates, exact_name=exact_name))
        return {"proposal_id": proposal.id, "replay_id": replay.id}

    def _create_user_resources(self, person, role, project, recording):
        upload = {"name": f"{role}.wav", "size": 9, "fingerprint": self._values["fingerprint"]}
        ids = {
            "offer_id": person.post(f"{project}/queue/next")["id"],
            "upload_id": person.post(f"{project}/uploads", **upload)["id"],
            "batch_id": person.post(f"{recording}/annotations", start_s=7, end_s=8)["batch_id"],
        }
        decider = self.people["reviewer"] if role == "annotator" else person
        decision = {"start_s": 15, "end_s": 16, "label": "Robin", "present": False}
        return ids | {"decision_id": decider.post(f"{recording}/decisions", **decision)["id"]}
