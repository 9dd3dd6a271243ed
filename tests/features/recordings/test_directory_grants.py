import hashlib
import io
import os
from contextlib import closing
from datetime import datetime

import pytest
from playwright.sync_api import expect
from sqlalchemy import MetaData

from callbox.audio.io.fingerprint import compute_fingerprint
from callbox.features.projects.tables import Member
from callbox.settings import Settings
from callbox.storage.database import Database
from callbox.storage.migrate import migrate_database, upgrade_schema
from tests.audio.file_builders import encode_with_soundfile, make_chirp
from tests.features.recordings.recording_fixtures import get_recordings_by_name, make_noise_wav, write_files
from tests.support.app_server import AppServer
from tests.support.browser import find_accessibility_violations

PLACEHOLDERS = {str: "", int: 0, float: 0.0, bool: False, bytes: b"", datetime: datetime(2026, 1, 1)}


def register_directory(person, project_id, path):
    return person.http.post(f"/projects/{project_id}/folders", json={"path": str(path)})


def grant_directory(person, project_id, path):
    return person.http.post("/directory-grants", json={"project_id": project_id, "path": str(path)})


def get_audio(person, recording_id):
    return person.http.get(f"/recordings/{recording_id}/audio", params={"start_s": 0, "end_s": 0.5})


@pytest.fixture
def archive(tmp_path):
    files = {
        "public/a.ogg": encode_with_soundfile(make_chirp(), "OGG", "VORBIS"),
        "public/north/b.wav": make_noise_wav(1),
    }
    return write_files(tmp_path / "archive", files | {"public-2/nest [-37.5 141.3].wav": make_noise_wav(2)})


def test_an_owner_can_register_and_browse_only_what_an_administrator_granted(make_server, archive, tmp_path):
    server = make_server(allowed_folders=[archive])
    admin, owner = server.create_user("root", admin=True), server.create_user("eve")
    project_id = owner.create_project()
    browse_path = f"/projects/{project_id}/folders/allowed"
    assert owner.get(browse_path)["folders"] == []
    assert str(archive) not in owner.http.get(f"{server.url}/projects/{project_id}/recordings/folders").text
    assert register_directory(owner, project_id, archive).status_code == 403
    assert grant_directory(owner, project_id, archive).status_code == 403
    assert grant_directory(admin, project_id, tmp_path).status_code == 403

    assert grant_directory(admin, project_id, archive / "public").status_code == 201
    assert owner.get(browse_path)["folders"] == [str(archive / "public")]
    for path in (archive, archive / "public-2", archive / "public/../public-2", archive / "absent"):
        assert register_directory(owner, project_id, path).status_code == 403
        assert owner.http.get(browse_path, params={"path": str(path)}).status_code == 403
    assert register_directory(owner, owner.create_project(), archive / "public").status_code == 403

    (archive / "public/link.wav").symlink_to(archive / "public-2/nest [-37.5 141.3].wav")
    assert register_directory(owner, project_id, archive / "public").status_code == 202
    server.run_jobs()
    statuses = {name: recording["status"] for name, recording in get_recordings_by_name(owner, project_id).items()}
    assert statuses == {"public/a.ogg": "ready", "public/north/b.wav": "ready", "public/link.wav": "failed"}


def test_a_hash_does_not_copy_a_recording_into_another_project(server):
    owner, content = server.create_user(), make_noise_wav(1)
    project_id = owner.create_project()
    owner.upload(project_id, content)
    annotator = owner.add_screened_member(project_id, server.create_user("eve"))
    other_project_path, file_fingerprint = (
        f"/projects/{annotator.create_project()}",
        compute_fingerprint(io.BytesIO(content)),
    )

    assert annotator.post(f"{other_project_path}/recordings/known", fingerprints=[file_fingerprint])["items"] == []
    modified = hashlib.sha256(content).hexdigest()
    upload = annotator.post(
        f"{other_project_path}/uploads",
        name="a.wav",
        size=len(content),
        fingerprint=file_fingerprint,
        modified=modified,
    )
    assert annotator.http.post(f"/uploads/{upload['id']}/finish").status_code == 409
    assert annotator.items(f"{other_project_path}/recordings") == []


def test_revoking_stops_cached_audio_and_granting_again_restores_it(make_server, database_kind, archive):
    server = make_server(database_kind, allowed_folders=[archive])
    admin, owner = server.create_user("root", admin=True), server.create_user("eve")
    project_id = owner.create_project()
    grant_id = grant_directory(admin, project_id, archive / "public").json()["id"]
    grant_directory(admin, project_id, archive / "public/north")
    register_directory(owner, project_id, archive / "public")
    server.run_jobs()
    revoked_id, retained_id = (recording["id"] for recording in get_recordings_by_name(owner, project_id).values())
    owner.post(f"/recordings/{revoked_id}/annotations", start_s=0.1, end_s=0.5, label="Wren")
    assert get_audio(owner, revoked_id).is_success
    assert [grant["recording_count"] for grant in admin.items("/directory-grants")] == [2, 1]

    admin.delete(f"/directory-grants/{grant_id}")
    assert (get_audio(owner, revoked_id).status_code, get_audio(owner, retained_id).status_code) == (422, 200)
    assert [recording["missing"] for recording in get_recordings_by_name(owner, project_id).values()] == [True, False]
    assert register_directory(owner, project_id, archive / "public").status_code == 403

    grant_directory(admin, project_id, archive / "public")
    server.run_jobs()
    assert get_audio(owner, revoked_id).is_success
    assert len(owner.items(f"/recordings/{revoked_id}/annotations")) == 1


def test_directories_registered_before_grants_existed_stay_readable(request, database_kind, archive, tmp_path):
    url = request.getfixturevalue("postgres").create_database() if database_kind == "postgres" else ""
    settings = {"data_dir": tmp_path / "data", "database_url": url, "allowed_folders": [archive / "public"]}
    settings["data_dir"].mkdir()
    database = Database(Settings(**settings).database)
    with database.writing_engine.begin() as connection:
        upgrade_schema(connection, "0001")
        metadata = MetaData()
        metadata.reflect(connection)

        def insert_row(table_name, **values):
            table = metadata.tables[table_name]
            required = (column for column in table.c if not column.nullable and not column.primary_key)
            defaults = {column.name: PLACEHOLDERS[column.type.python_type] for column in required}
            return connection.execute(table.insert().values(defaults | values)).inserted_primary_key[0]

        project_id = insert_row("projects", name="Old", embedder="spectral", window_s=3, hop_s=3, speed=1)
        folder_ids = [
            insert_row("folders", project_id=project_id, path=os.fsencode(path), granted=granted)
            for path, granted in ((archive / "public", False), (archive / "public-2", True), (tmp_path / "x", False))
        ]
        path = os.fsencode(archive / "public-2/old.wav")
        insert_row("recordings", project_id=project_id, folder_id=folder_ids[1], path=path, status="ready", name="old")
    migrate_database(database)
    database.engine.dispose()

    with closing(AppServer(**settings)) as server:
        admin, owner = server.create_user("root", admin=True), server.create_user("eve")
        with server.backend.write() as session:
            session.add(Member(project_id=project_id, user_id=owner.id, role="owner"))
        grants = [(grant["source"], grant["is_active"]) for grant in admin.items("/directory-grants")]
        assert grants == [("upgrade", True), ("command_line", True), ("upgrade", False)]
        assert get_recordings_by_name(owner, project_id)["old"]["folder_id"] == folder_ids[1]
        for folder_id in folder_ids[:2]:
            owner.post(f"/folders/{folder_id}/scan")
        server.run_jobs()
        assert owner.get(f"/projects/{project_id}/embedding")["ready"] == 3


def test_an_administrator_grants_and_revokes_on_the_page(make_server, open_page, archive):
    server = make_server(allowed_folders=[archive])
    admin, owner = server.create_user("root", admin=True), server.create_user("eve")
    project_id = owner.create_project()
    page = open_page(server, admin, "/account")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Folder access").click()
    page.get_by_label("Folder", exact=True).fill(str(archive / "public"))
    page.get_by_label("Project").select_option(label=f"Woodland (project {project_id}), owned by eve")
    page.get_by_role("button", name="Grant").click()
    expect(page.get_by_text("granted by root")).to_be_visible()
    assert find_accessibility_violations(page) == []
    assert register_directory(owner, project_id, archive / "public").status_code == 202

    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("No project can read a folder")).to_be_visible()
    assert register_directory(owner, project_id, archive / "public").status_code == 403
