from playwright.sync_api import expect

from tests.features.queue.projects import create_call_project, review_all
from tests.support.browser import find_accessibility_violations


def test_an_owner_reads_the_progress_sets_the_queue_and_replays_the_labelling(server, open_page):
    ana, project_id, calls = create_call_project(server)
    server.run_jobs_in_background()
    page = open_page(server, ana, f"/projects/{project_id}/learning")
    expect(page.get_by_text("Nothing is labelled yet")).to_be_visible()

    review_all(ana, calls)
    ana.post(f"/projects/{project_id}/labels", names=["<b>Owl</b>"])
    page.reload()
    wren = page.get_by_role("row").filter(has_text="Wren")
    expect(wren).to_contain_text("100%")
    expect(wren).to_contain_text("too few to say")
    expect(page.get_by_text("<b>Owl</b>")).to_be_visible()
    assert find_accessibility_violations(page) == []

    page.get_by_role("link", name="What the queue offers").click()
    page.get_by_label("Coreset").check()
    page.get_by_label("Robin").check()
    page.get_by_label("From", exact=True).fill("21:30")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("No recording lies within these limits")).to_be_visible()
    plan = ana.get(f"/projects/{project_id}/queue/plan")
    assert (plan["strategy"], plan["focus"], plan["from_time"], plan["since"]) == (
        "coreset",
        ["Robin"],
        "21:30:00",
        None,
    )

    page.get_by_role("link", name="Replay").click()
    page.get_by_label("Ratio-max").uncheck()
    page.get_by_label("Repeats").fill("1")
    page.get_by_text("Only some labels").click()
    page.get_by_label("Wren").check()
    page.get_by_role("button", name="Start a replay").click()
    expect(page.get_by_role("rowheader")).to_have_text(["random", "default"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    assert "Active learning on Woodland" in download.value.path().read_text()


def test_a_replay_explains_its_figures_and_outlasts_a_cancelled_one(server, open_page):
    ana, project_id, calls = create_call_project(server)
    review_all(ana, calls)
    recording_id = min(calls)[0]
    ana.post(f"/recordings/{recording_id}/annotations", start_s=7, end_s=8, label="Wren", sure=False)
    ana.post(f"/recordings/{recording_id}/speech", start_s=10, end_s=10.1)
    ana.upload(project_id)
    server.run_jobs()
    ana.post(f"/projects/{project_id}/replays", seeds=1, budget=40, strategies=["default"])
    server.run_jobs()
    job_id = ana.post(f"/projects/{project_id}/replays")["job"]["id"]

    page = open_page(server, ana, f"/projects/{project_id}/learning/replay")
    expect(page.get_by_role("heading", name="Waiting for a worker")).to_be_visible()
    expect(page.get_by_role("rowheader")).to_have_text(["random", "default"])
    ana.post(f"/jobs/{job_id}/cancel")
    expect(page.get_by_text("The latest replay was cancelled.")).to_be_visible()
    expect(page.get_by_role("rowheader")).to_have_text(["random", "default"])
    expect(page.get_by_text("“S, shifted” makes the same comparison")).to_be_visible()
    expect(page.get_by_text("Left out: 1 recording not reviewed")).to_contain_text(
        "1 window muted for speech; 1 window with a label that is unsure"
    )
