def test_a_deleted_site_leaves_the_queues_limits_and_a_new_one_does_not_take_its_place(any_server):
    ana = any_server.create_user()
    project = f"/projects/{(project_id := ana.create_project())}"
    marsh, wood = (ana.post(f"{project}/sites", name=name)["id"] for name in ("Marsh", "Wood"))
    recording = ana.upload(project_id, name="Wood/dawn.wav")
    any_server.run_jobs()
    ana.put(f"{project}/queue/plan", site_ids=[marsh, wood])

    ana.delete(f"/sites/{marsh}")
    assert ana.get(f"{project}/queue/plan")["site_ids"] == [wood]

    ana.delete(f"/sites/{wood}")
    ana.post(f"{project}/sites", name="Heath")
    assert ana.get(f"{project}/queue/plan")["site_ids"] == []
    assert ana.post(f"{project}/queue/next")["recording_id"] == recording
