from playwright.sync_api import expect


def test_an_open_project_map_drops_the_points_that_are_muted(map_project, silero_path, open_page):
    viewer = map_project.ana.add_member(map_project.project, map_project.site.create_user("vic"), "viewer")
    map_project.run_training()
    map_project.site.run_jobs_in_background("maps")
    page = open_page(map_project.site, viewer, f"/projects/{map_project.project}/map")
    expect(page.locator(".map-extent")).to_have_text("64 dots from 2 recordings")

    map_project.ana.post(f"/recordings/{map_project.first}/speech", start_s=0, end_s=32)
    expect(page.locator(".map-extent")).to_contain_text("32 dots")
