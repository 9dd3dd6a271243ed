"""A REST client for one user, short enough to keep tests readable."""

from itertools import count

import httpx

from tests.support.audio import encode_wav, synthesize_tones

PASSWORD = "correct horse battery"
_seeds = count()


class ApiUser:
    """`get`, `post`, `patch`, `put` and `delete` assert success and return the JSON; `http` returns any response."""

    def __init__(self, url, name, token):
        self.name = name
        # Set by `AppServer.create_user`.
        self.server = None
        self.token = token
        headers = {"Authorization": f"Bearer {token}"}
        # Plain HTTP on loopback; loading certificates would cost more than most tests do.
        self.http = httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=120, verify=False, trust_env=False)

    def request_json(self, method, path, **options):
        response = self.http.request(method, path, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.request_json("GET", path, params=params or None)

    def items(self, path, **params):
        return self.get(path, **params)["items"]

    def post(self, path, **body):
        return self.request_json("POST", path, json=body or None)

    def patch(self, path, **body):
        return self.request_json("PATCH", path, json=body)

    def put(self, path, **body):
        return self.request_json("PUT", path, json=body)

    def delete(self, path, **params):
        return self.request_json("DELETE", path, params=params or None)

    def create_project(self, labels=("Wren", "Robin"), *, name="Woodland", embedder="spectral"):
        return self.post("/projects", name=name, labels=list(labels), embedder=embedder)["id"]

    def upload(self, project_id, content=None, *, name="dawn.wav", duration_s=12):
        """Upload `content`, or unique noise, and return the recording's id."""
        content = encode_wav(synthesize_tones(duration_s, seed=next(_seeds))) if content is None else content
        recording_id = self.request_json("POST", f"/projects/{project_id}/recordings", files={"file": (name, content)})[
            "id"
        ]
        if self.server and project_id in self.server.screened_project_ids:
            self.server.screen_project(project_id)
        return recording_id

    def add_member(self, project_id, other, role="annotator"):
        """Add a member and nothing else, so unscreened audio is withheld from them until the jobs have run."""
        self.post(f"/projects/{project_id}/members", name=other.name, role=role)
        return other

    def add_screened_member(self, project_id, other, role="annotator"):
        """Add a member under the default privacy settings, and screen the project's present and later uploads."""
        self.add_member(project_id, other, role)
        if role in ("viewer", "annotator"):
            self.release_audio(project_id)
        return other

    def release_audio(self, project_id):
        """Screen the project's audio with Silero VAD. Only if the server lacks that model, share it unscreened."""
        if self.server and self.server.settings.silero_path:
            self.server.screen_project(project_id)
        else:
            self.patch(f"/projects/{project_id}", share_unscreened=True)
