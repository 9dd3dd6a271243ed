from datetime import timedelta

from sqlalchemy import select

from callbox.features.maps.tables import MapState
from callbox.features.operations import model_retention
from callbox.features.projects.tables import ModelVersion, Project
from callbox.storage.blob_gc import remove_unused_blobs


def test_old_model_versions_lose_their_blobs_unless_something_uses_them(any_server, monkeypatch):
    monkeypatch.setattr(model_retention, "RETAINED_VERSION_COUNT", 1)
    backend, ana = any_server.backend, any_server.create_user()
    project_id = ana.create_project()
    kinds = ["classifier"] * 3 + ["map-pretrained"] + ["map-finetuned"] * 3
    blobs = [backend.blobs.put_bytes(bytes([number])) for number in range(len(kinds))]
    with backend.write() as session:
        space = session.get_one(Project, project_id).space
        same = {"project_id": project_id, "space": space, "revision": 0, "label_ids": [], "parameters": {}, "seed": 0}
        for kind, blob in zip(kinds, blobs, strict=True):
            session.add(ModelVersion(**same, kind=kind, weights_blob=blob, data_blob=blob))
        ids = session.scalars(select(ModelVersion.id).order_by(ModelVersion.id)).all()
        session.add(MapState(project_id=project_id, pretrained_id=ids[3], finetuned_id=ids[4]))
    ana.post(f"/projects/{project_id}/detectors", model_id=ids[0])

    with backend.write() as session:
        model_retention.prune_model_versions(session, session.get_one(Project, project_id))
    remove_unused_blobs(backend, grace=timedelta(seconds=-60))
    assert [backend.blobs.has(blob) for blob in blobs] == [True, False, True, True, True, False, True]
    assert [version["id"] for version in ana.items(f"/projects/{project_id}/models")] == [ids[2], ids[0]]
    assert ana.http.post(f"/projects/{project_id}/detectors", json={"model_id": ids[1]}).status_code == 409
