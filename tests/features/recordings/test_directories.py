import os
import shutil
from contextlib import closing

import pytest

from callbox.features.recordings.ingest.directories import scanner
from callbox.features.recordings.ingest.directories.service import register_command_line_directory
from callbox.jobs.leases import claim_job
from tests.audio.file_builders import encode_with_soundfile, make_chirp
from tests.features.exchange import helpers as exchange
from tests.features.recordings.recording_fixtures import (
    change_middle_bytes,
    get_recordings_by_name,
    make_noise_wav,
    write_files,
)
from tests.support.app_server import AppServer
from tests.support.problems import get_error_code
from tests.support.servers import wait_until


def scan_only(server):
    while (context := claim_job(server.backend, "embed")).job.name != "recordings.scan":
        pass
    scanner.DirectoryScanner(context, **context.job.args).run()
    with server.backend.write() as session:
        context.finish(session)


class DirectoryFixture:
    def __init__(self, server, root):
        self.site, self.root, self.ana = server, root, server.create_user(admin=True)
        self.project_id = self.ana.create_project()

    def scan_directory(self, path=None, *, embed=True):
        """Scan `path`, and return the job's non-zero counts."""
        job = self.ana.request_json(
            "POST", f"/projects/{self.project_id}/folders", json={"path": str(path or self.root)}
        )["scan"]
        if embed:
            self.site.run_jobs()
        else:
            scan_only(self.site)
        self.job = self.ana.get(f"/jobs/{job['id']}")
        return {name: count for name, count in self.job["state"].items() if count and name != "found"}

    def get_recordings(self):
        return get_recordings_by_name(self.ana, self.project_id)

    def get_audio(self, recording):
        return self.ana.http.get(f"/recordings/{recording['id']}/audio", params={"start_s": 0, "end_s": 0.5})


@pytest.fixture
def registered(make_server, tmp_path):
    return DirectoryFixture(make_server(allowed_folders=[tmp_path / "allowed"]), tmp_path / "allowed" / "season")


def test_a_directory_is_read_in_place_and_a_rescan_adds_only_what_is_new(
    make_server, database_kind, tmp_path, monkeypatch
):
    monkeypatch.setattr(scanner, "_BATCH_SIZE", 2)
    registered = DirectoryFixture(make_server(database_kind, allowed_folders=[tmp_path]), tmp_path / "season")
    files = {
        "a/20210502_040000.WAV": make_noise_wav(1),
        "b/20210502_040000.WAV": make_noise_wav(2),
        "b/copy.wav": make_noise_wav(1),
    }
    files |= {
        "Forêt [-37.5 141.3].ogg": encode_with_soundfile(make_chirp(), "OGG", "VORBIS"),
        "a/._x.wav": b"x",
        "CONFIG.TXT": b"",
    }
    write_files(
        registered.root,
        files | {"empty-1.wav": b"", "empty-2.wav": b"", os.fsdecode(b"caf\xe9.wav"): make_noise_wav(3)},
    )
    assert registered.scan_directory() == {"added": 4, "failed": 2, "duplicates": 1}

    recordings = registered.get_recordings()
    assert {name.removeprefix("season/"): item["status"] for name, item in recordings.items()} == {
        **dict.fromkeys(
            ["a/20210502_040000.WAV", "b/20210502_040000.WAV", "Forêt [-37.5 141.3].ogg", "caf�.wav"], "ready"
        ),
        **dict.fromkeys(["empty-1.wav", "empty-2.wav"], "failed"),
    }
    assert all(
        registered.get_audio(item).is_success and item["sha256"]
        for item in recordings.values()
        if item["status"] == "ready"
    )
    assert not registered.site.backend.blobs.has(recordings["season/a/20210502_040000.WAV"]["sha256"])

    write_files(registered.root, {"c/new.wav": make_noise_wav(4), "empty-1.wav": make_noise_wav(5)})
    (registered.root / "a").rename(registered.root / "moved")
    assert registered.scan_directory() == {"added": 2, "relinked": 1, "duplicates": 1}
    assert registered.scan_directory() == {"duplicates": 1}
    assert len(registered.get_recordings()) == 7


def test_a_recording_has_its_length_and_can_be_played_before_it_is_embedded(registered):
    write_files(registered.root, {"a.wav": make_noise_wav(1, seconds=2)})
    registered.scan_directory(embed=False)
    (recording,) = registered.get_recordings().values()
    assert (recording["status"], recording["duration_s"], recording["sha256"]) == ("processing", 2, None)
    assert registered.get_audio(recording).is_success


@pytest.mark.parametrize("embed", [True, False], ids=["hashed", "not yet hashed"])
def test_a_moved_file_keeps_its_annotations(registered, embed):
    write_files(registered.root, {"a.wav": make_noise_wav(1)})
    registered.scan_directory(embed=embed)
    before = registered.get_recordings()["season/a.wav"]
    registered.ana.post(f"/recordings/{before['id']}/annotations", start_s=0.1, end_s=0.5, label="Wren")
    (registered.root / "a.wav").unlink()
    elsewhere = write_files(registered.root.parent / "archive", {"20210502_040000.wav": make_noise_wav(1)})

    assert registered.scan_directory(elsewhere) == {"relinked": 1}
    (after,) = registered.get_recordings().values()
    assert (after["id"], after["name"], after["status"]) == (before["id"], "archive/20210502_040000.wav", "ready")
    assert after["local_start"] == "2021-05-02T04:00:00"
    assert len(registered.ana.items(f"/recordings/{after['id']}/annotations")) == 1
    assert registered.get_audio(after).is_success


def test_a_changed_file_is_missing_and_never_played_under_the_old_annotations(registered):
    original = make_noise_wav(1, seconds=10)
    write_files(registered.root, {"a.wav": original})
    registered.scan_directory()
    old = registered.get_recordings()["season/a.wav"]

    for other in (make_noise_wav(2, seconds=10), change_middle_bytes(original)):
        write_files(registered.root, {"a.wav": other})
        assert get_error_code(registered.get_audio(old)) == "file-missing"
    assert registered.scan_directory() == {"added": 1, "missing": 1}
    assert registered.ana.get(f"/recordings/{old['id']}")["missing"]

    write_files(registered.root, {"restored.wav": original})
    assert registered.scan_directory() == {"relinked": 1}
    assert registered.get_recordings()["season/restored.wav"]["problem"] is None
    assert registered.get_audio(old).is_success


def test_a_file_whose_time_changed_but_not_its_bytes_stays_as_it_is(registered):
    write_files(registered.root, {"a.wav": make_noise_wav(1)})
    registered.scan_directory()
    os.utime(registered.root / "a.wav", (0, 3600))
    assert registered.get_audio(registered.get_recordings()["season/a.wav"]).is_success
    assert registered.scan_directory() == {}


def test_files_with_the_same_ends_are_told_apart_by_their_hashes(registered):
    data = make_noise_wav(1, seconds=10)
    write_files(registered.root, {"a.wav": data, "b.wav": change_middle_bytes(data), "c.wav": data})
    assert registered.scan_directory() == {"added": 2, "duplicates": 1}


def test_a_rescan_does_not_restore_a_recording_from_the_trash(registered):
    write_files(registered.root, {"a.wav": make_noise_wav(1)})
    registered.scan_directory()
    registered.ana.delete(f"/recordings/{registered.get_recordings()['season/a.wav']['id']}")
    assert (registered.scan_directory(), registered.get_recordings()) == ({}, {})


def test_a_duplicate_replaces_a_deleted_original(registered):
    write_files(registered.root, {"a.wav": make_noise_wav(1), "backup/a.wav": make_noise_wav(1)})
    registered.scan_directory()
    (registered.root / "a.wav").unlink()
    assert registered.scan_directory() == {"relinked": 1}
    assert list(registered.get_recordings()) == ["season/backup/a.wav"]


def test_recordings_on_a_drive_unplugged_before_embedding_go_on_when_it_is_back(registered, tmp_path):
    write_files(
        registered.root, {"a.wav": make_noise_wav(1), "b.ogg": encode_with_soundfile(make_chirp(), "OGG", "VORBIS")}
    )
    registered.scan_directory(embed=False)
    registered.root.rename(tmp_path / "unplugged")
    (directory,) = registered.ana.items(f"/projects/{registered.project_id}/folders")
    registered.site.run_jobs()
    job = registered.ana.post(f"/folders/{directory['id']}/scan")["scan"]
    registered.site.run_jobs()
    assert "unplugged" in registered.ana.get(f"/jobs/{job['id']}")["problem"]
    assert [item["missing"] for item in registered.get_recordings().values()] == [True, True]

    (tmp_path / "unplugged").rename(registered.root)
    assert registered.scan_directory() == {"relinked": 2}
    assert [item["status"] for item in registered.get_recordings().values()] == ["ready", "ready"]


def test_an_upload_of_a_registered_file_is_a_duplicate_and_restores_a_missing_one(registered):
    write_files(registered.root, {"a.wav": make_noise_wav(1)})
    registered.scan_directory(embed=False)
    recording = registered.get_recordings()["season/a.wav"]
    assert registered.ana.upload(registered.project_id, make_noise_wav(1)) == recording["id"]
    (registered.root / "a.wav").unlink()
    assert registered.scan_directory() == {"missing": 1}
    assert registered.ana.upload(registered.project_id, make_noise_wav(1)) == recording["id"]
    registered.site.run_jobs()
    assert registered.get_audio(recording).is_success
    assert registered.get_recordings()["season/a.wav"]["status"] == "ready"


def test_nothing_outside_the_allowed_directories_can_be_registered_or_listed(registered, tmp_path):
    write_files(tmp_path / "allowed-too", {"a.wav": make_noise_wav(1)})
    write_files(registered.root, {"a.wav": make_noise_wav(2)})
    (registered.root / "link").symlink_to(tmp_path / "allowed-too")
    route = f"/projects/{registered.project_id}/folders"
    for path in (
        tmp_path,
        tmp_path / "allowed-too",
        tmp_path / "nothing",
        registered.root / "../..",
        registered.root / "link",
    ):
        assert registered.ana.http.post(route, json={"path": str(path)}).status_code == 403
        assert registered.ana.http.get(f"{route}/allowed", params={"path": str(path)}).status_code == 403
    assert registered.ana.get(f"{route}/allowed")["folders"] == [str(tmp_path / "allowed")]
    assert registered.ana.request_json("GET", f"{route}/allowed?path={tmp_path}/allowed")["parent"] is None
    assert registered.ana.request_json("GET", f"{route}/allowed?path={registered.root}")["folders"] == []
    reviewer = registered.ana.add_screened_member(registered.project_id, registered.site.create_user("ben"), "reviewer")
    assert reviewer.http.post(route, json={"path": str(registered.root)}).status_code == 403


def test_a_link_never_leads_outside_whether_it_is_made_before_or_after_the_scan(registered, tmp_path):
    outside = write_files(tmp_path / "outside", {"secret.wav": make_noise_wav(1), "later.wav": make_noise_wav(2)})
    write_files(registered.root, {"inner/later.wav": make_noise_wav(2)})
    (registered.root / "link.wav").symlink_to(outside / "secret.wav")
    (registered.root / "linked").symlink_to(outside)
    os.mkfifo(registered.root / "pipe.wav")
    assert registered.scan_directory() == {"added": 1, "failed": 1}
    link = registered.get_recordings()["season/link.wav"]
    assert ("outside the folders" in link["problem"], link["size"]) == (True, 0)

    shutil.rmtree(registered.root / "inner")
    (registered.root / "inner").symlink_to(outside)
    assert (
        get_error_code(registered.get_audio(registered.get_recordings()["season/inner/later.wav"]))
        == "directory-not-granted"
    )


def test_the_data_directory_cannot_be_read_through_an_allowed_parent_directory(make_server, tmp_path):
    registered = DirectoryFixture(make_server(allowed_folders=[tmp_path]), tmp_path / "season")
    other = registered.site.create_user("ben")
    key = other.get(f"/recordings/{other.upload(other.create_project())}")["sha256"]
    registered.root.mkdir()
    (registered.root / "theirs.wav").symlink_to(registered.site.settings.data_dir / "blobs" / key[:2] / key)
    assert registered.scan_directory() == {"failed": 1}


def test_a_command_line_directory_keeps_its_project_even_after_it_moves(server, tmp_path):
    admin = server.create_user(admin=True)
    directory = write_files(tmp_path / "Spring 2021", {"a.wav": make_noise_wav(1)})
    project = register_command_line_directory(server.backend, directory)
    scan_only(server)
    assert [item["name"] for item in admin.items("/projects")] == ["Spring 2021"]
    assert register_command_line_directory(server.backend, directory).id == project.id
    assert register_command_line_directory(server.backend, directory.rename(tmp_path / "elsewhere")).id == project.id

    other_project = f"/projects/{admin.create_project()}/folders"
    assert admin.http.post(other_project, json={"path": str(tmp_path / "elsewhere")}).status_code == 403


def test_serve_with_a_directory_gives_the_first_account_a_project_that_a_later_start_can_still_read(install, tmp_path):
    directory = write_files(tmp_path / "Spring", {"Heath/20210502_040000.WAV": make_noise_wav(1)})
    callbox = install()
    server = callbox.start_server(str(directory))
    ana = callbox.create_user()
    (project,) = ana.items("/projects")
    (recording,) = wait_until(lambda: ana.items(f"/projects/{project['id']}/recordings"), "the scan", interval_s=0.3)
    assert (project["name"], recording["name"]) == ("Spring", "Spring/Heath/20210502_040000.WAV")
    server.terminate()
    server.wait()

    with closing(AppServer(data_dir=callbox.directory / "data")) as later:
        address = f"{later.url}/api/v1/recordings/{recording['id']}/audio?start_s=0&end_s=1"
        assert ana.http.get(address).is_success


def test_the_boxes_of_a_replaced_file_are_not_exported_under_the_name_of_the_new_one(registered):
    ana, project_id = registered.ana, registered.project_id
    write_files(registered.root, {"a.wav": make_noise_wav(1, seconds=4)})
    registered.scan_directory()
    old = registered.get_recordings()["season/a.wav"]["id"]
    ana.post(f"/recordings/{old}/annotations", start_s=1, end_s=2, label="Wren")
    write_files(registered.root, {"a.wav": make_noise_wav(2, seconds=5)})
    registered.scan_directory()

    assert registered.get_recordings()[f"season/replaced {old} a.wav"]["missing"]
    assert exchange.import_tables(ana, project_id, "file,start,end,label\nseason/a.wav,3,4,Robin\n")["annotations"] == 1
    elsewhere = ana.create_project(name="Elsewhere")
    ana.upload(elsewhere, make_noise_wav(2, seconds=5), name="season/a.wav")
    table = exchange.download_export(ana, project_id, "aoef", label="Wren")
    assert exchange.post_import(ana, elsewhere, {"a.aoef.json": table}).status_code == 422


def test_a_recording_in_the_trash_is_relinked_and_stays_there(registered):
    write_files(registered.root, {"card/a.wav": make_noise_wav(1)})
    registered.scan_directory()
    registered.ana.delete(f"/recordings/{registered.get_recordings()['season/card/a.wav']['id']}")
    (registered.root / "card").rename(registered.root / "north")

    assert (registered.scan_directory(), registered.get_recordings()) == ({}, {})
    [trashed] = registered.ana.items(f"/projects/{registered.project_id}/bin")
    registered.ana.post(f"/bin/{trashed['id']}/restore")
    [restored] = registered.get_recordings().values()
    assert registered.get_audio(restored).is_success


def test_a_missing_file_is_counted_apart_from_the_ready_ones(registered):
    owner, project_path = registered.ana, f"/projects/{registered.project_id}"
    write_files(registered.root, {"a.wav": make_noise_wav(1), "b.wav": make_noise_wav(2, seconds=2)})
    registered.scan_directory()
    (registered.root / "b.wav").unlink()
    registered.scan_directory()

    progress = owner.get(f"{project_path}/embedding")
    assert (progress["ready"], progress["missing"], progress["failed"], progress["ready_s"]) == (1, 1, 0, 1)
    assert "1 file is missing" in owner.http.get(f"{registered.site.url}{project_path}").text
    assert [item["name"] for item in owner.items(f"{project_path}/recordings", missing=True)] == ["season/b.wav"]


def test_a_scan_names_what_it_left_out_with_the_reason(registered):
    files = {
        "a.wav": make_noise_wav(1),
        "S4A [-37.5 141.3].W4V": b"x",
        "CONFIG.TXT": b"x",
        ".Trashes/b.wav": make_noise_wav(2),
    }
    write_files(registered.root, files | {"broken.mp3": bytes(range(256))})
    (registered.root / "linked").symlink_to(registered.root.parent)
    (registered.root / "loop.wav").symlink_to("loop.wav")
    registered.scan_directory()
    (directory,) = registered.ana.items(f"/projects/{registered.project_id}/folders")
    list_path = f"/folders/{directory['id']}/skipped-files"
    assert {item["name"]: item["reason"] for item in registered.ana.items(list_path)} == {
        "season/S4A [position].W4V": "wildlife_acoustics",
        "season/CONFIG.TXT": "not_audio",
        "season/.Trashes": "hidden",
        "season/linked": "link",
        "season/loop.wav": "special_file",
    }
    assert (directory["skipped_file_count"], directory["failed_count"]) == (5, 1)
    html = registered.ana.http.get(f"{registered.site.url}/projects/{registered.project_id}/recordings/problems").text
    assert "season/S4A [position].W4V" in html
    assert "Convert to WAV with Kaleidoscope" in html

    (registered.root / "CONFIG.TXT").unlink()
    registered.scan_directory()
    assert len(registered.ana.items(list_path)) == 4


def test_removing_a_directory_keeps_annotations_and_registering_it_again_relinks(make_server, database_kind, tmp_path):
    registered = DirectoryFixture(make_server(database_kind, allowed_folders=[tmp_path]), tmp_path / "season")
    owner, project_id = registered.ana, registered.project_id
    files = {
        "a.wav": make_noise_wav(1),
        "changed.wav": make_noise_wav(2),
        "binned.wav": make_noise_wav(3),
        "north/b.wav": make_noise_wav(4),
    }
    write_files(registered.root, files | {"empty.wav": b"", "copy.wav": make_noise_wav(1), "notes.txt": b""})
    registered.scan_directory()
    registered.scan_directory(registered.root / "north")
    ids = {name.removeprefix("season/"): recording["id"] for name, recording in registered.get_recordings().items()}
    owner.post(f"/recordings/{ids['a.wav']}/annotations", start_s=0.1, end_s=0.5, label="Wren")
    trashed_id = owner.delete(f"/recordings/{ids['binned.wav']}")["id"]
    parent, child = owner.items(f"/projects/{project_id}/folders")
    owner.post(f"/folders/{parent['id']}/scan")

    owner.delete(f"/folders/{parent['id']}")
    registered.site.run_jobs()
    assert {name: (item["missing"], item["folder_id"]) for name, item in registered.get_recordings().items()} == {
        "season/a.wav": (True, None),
        "season/changed.wav": (True, None),
        "season/north/b.wav": (False, child["id"]),
    }
    assert "folder was removed" in registered.get_audio({"id": ids["a.wav"]}).text
    assert b"Wren" in owner.http.get(f"/projects/{project_id}/export", params={"format": "csv"}).content

    write_files(registered.root, {"changed.wav": make_noise_wav(5)})
    assert registered.scan_directory() == {"added": 1, "failed": 1, "relinked": 1, "duplicates": 1}
    assert registered.get_audio({"id": ids["a.wav"]}).is_success
    assert registered.get_recordings()[f"season/replaced {ids['changed.wav']} changed.wav"]["missing"]
    owner.post(f"/bin/{trashed_id}/restore")
    assert registered.get_recordings()["season/binned.wav"]["problem"] is None
