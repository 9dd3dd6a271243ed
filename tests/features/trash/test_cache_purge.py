"""Purging the trash removes a recording's derived data from the caches of every host."""

import io
import shutil
from contextlib import closing

import numpy as np
import soundfile

from callbox.features.embeddings.matrix import load_project_embeddings
from callbox.features.maps.recording_levels import RecordingLevels
from callbox.features.operations.maintenance import run_maintenance
from callbox.features.projects.tables import Project
from callbox.features.recordings.tables import Recording
from callbox.learning.maps.levels import FrequencyScale
from callbox.storage.backend import Backend
from tests.support.audio import synthesize_tones
from tests.support.servers import wait_until


def upload_ogg(owner, project_id, *, seed):
    file = io.BytesIO()
    soundfile.write(file, synthesize_tones(6, (1, 2, 3000), seed=seed), 22_050, format="OGG")
    return owner.upload(project_id, file.getvalue(), name=f"{seed}.ogg")


def fill_caches(server, owner, recording_id):
    server.run_jobs()
    owner.http.get(f"/recordings/{recording_id}/tiles/17/0").raise_for_status()
    with server.backend.read() as session:
        recording = session.get_one(Recording, recording_id)
    RecordingLevels(server.backend, recording, FrequencyScale(100, 10_000), channel=0).load_minute(0)


def list_entries(cache_directory):
    return {path.relative_to(cache_directory) for path in cache_directory.glob("*/entries/*")}


def load_vectors(server, project_id, recording_id):
    with server.backend.read() as session:
        pool = load_project_embeddings(server.backend, session.get_one(Project, project_id))
    return np.array(pool.vectors[pool.recordings[recording_id].rows])


def test_purging_cleans_this_host_at_once_and_other_hosts_at_their_maintenance(server, tmp_path):
    owner, cache_directory = server.create_user(), server.settings.cache_dir
    project_id = owner.create_project()
    retained_id = upload_ogg(owner, project_id, seed=1)
    fill_caches(server, owner, retained_id)
    retained_entries = list_entries(cache_directory)
    erased_id = upload_ogg(owner, project_id, seed=2)
    fill_caches(server, owner, erased_id)
    retained_vectors, erased_vectors = (load_vectors(server, project_id, id_) for id_ in (retained_id, erased_id))
    all_entries = list_entries(cache_directory)
    assert {path.parts[0] for path in all_entries - retained_entries} == {"audio", "tiles", "summaries", "levels"}

    def count_erased_vectors(directory):
        [pool_path] = directory.glob("pools/*/*/vectors.f16")
        return sum(row.tobytes() in pool_path.read_bytes() for row in erased_vectors)

    other_settings = server.settings.model_copy(
        update={"data_dir": tmp_path / "other-host", "database_url": f"sqlite:///{server.settings.data_dir}/callbox.db"}
    )
    shutil.copytree(cache_directory, other_settings.cache_dir)
    # The file name format of 0.1.0.
    (other_settings.cache_dir / "audio" / "entries" / ("0" * 32)).write_bytes(b"samples")
    binned_id = owner.delete(f"/recordings/{erased_id}")["id"]
    assert (list_entries(cache_directory), count_erased_vectors(cache_directory)) == (all_entries, 2)

    owner.delete(f"/bin/{binned_id}")
    assert (list_entries(cache_directory), count_erased_vectors(cache_directory)) == (retained_entries, 0)
    added_id = upload_ogg(owner, project_id, seed=2)
    server.run_jobs()
    assert np.array_equal(load_vectors(server, project_id, retained_id), retained_vectors)
    assert np.allclose(load_vectors(server, project_id, added_id), erased_vectors, atol=0.01)

    with closing(Backend(other_settings)) as other_host, run_maintenance(other_host, initial_delay_s=0):
        wait_until(lambda: count_erased_vectors(other_settings.cache_dir) == 0, "the other host's purge")
    assert list_entries(other_settings.cache_dir) == retained_entries

    owner.delete(f"/projects/{project_id}")
    owner.delete(f"/bin/{project_id}")
    assert (list_entries(cache_directory), list(cache_directory.glob("pools/*"))) == (set(), [])
