"""Schemathesis calls every REST route with what its OpenAPI description allows, and with what it does not."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("examples", [2, pytest.param(25, marks=[pytest.mark.soak, pytest.mark.timeout(3600)])])
def test_no_request_gets_a_500_or_a_reply_off_the_schema(server, tmp_path, examples):
    ana = server.create_user(admin=True)
    project_id = ana.create_project()
    recording_id = ana.upload(project_id)
    server.run_jobs()
    ana.post(f"/recordings/{recording_id}/annotations", start_s=1, end_s=2, label="Wren")
    ana.post(f"/projects/{project_id}/queue/next")
    server.run_jobs_in_background("detections", "teams")
    # Random ids would only ever find a 404.
    known_ids = "".join(f'"path.{name}_id" = 1\n' for name in ("project", "recording", "annotation", "offer", "label"))
    (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{known_ids}")

    run = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/api/v1/openapi.json",
            f"--header=Authorization: Bearer {ana.token}",
            "--checks=not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
            "--phases=fuzzing",
            f"--max-examples={examples}",
            "--seed=0",
            "--no-shrink",
            "--request-timeout=120",
            # These would revoke the token, or delete the rows that the other requests need.
            "--exclude-operation-id-regex=^(revoke_token|delete_project|delete_recording|erase_from_bin|change_account|remove_member)$",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-20_000:]
