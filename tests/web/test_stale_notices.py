from playwright.sync_api import expect


def test_an_error_is_removed_by_a_later_success_of_a_script(server, open_page):
    ana = server.create_user()
    page = open_page(server, ana, f"/projects/{ana.create_project()}/labels")
    page.evaluate("""async () => {
      const { api } = await import("/static/shared/api.js");
      const { notify } = await import("/static/shared/notices.js");
      window.renameLabel = (name) => api("PATCH", "/labels/1", { name }).catch((error) => notify(error.message));
    }""")
    page.clock.install()
    page.evaluate("renameLabel('')")
    page.errors.clear()

    # Without input in between, this write was queued before the user could see the error.
    page.evaluate("renameLabel('Jenny wren')")
    page.clock.fast_forward(10_000)
    expect(page.locator("#notices .error")).to_be_visible()
    page.keyboard.press("Shift")
    page.evaluate("renameLabel('Winter wren')")
    expect(page.locator("#notices")).to_be_empty()
    page.errors.clear()


def test_a_revert_preview_is_removed_when_it_is_outdated_or_refused(server, open_page):
    ana = server.create_user()
    project_id = ana.create_project()
    annotations_path = f"/recordings/{ana.upload(project_id)}/annotations"
    batch_id = ana.post(annotations_path, start_s=1, end_s=2, label="Wren")["batch_id"]
    page = open_page(server, ana, f"/projects/{project_id}/history")
    page.get_by_text("Revert one person's work").click()
    preview_button, confirm_button = (page.get_by_role("button", name=name) for name in ("See what", "Revert the work"))

    preview_button.click()
    expect(confirm_button).to_be_visible()
    page.get_by_label("Until").fill("2001-01-01T00:00")
    expect(confirm_button).to_have_count(0)
    preview_button.click()
    expect(page.locator("#notices .error")).to_be_visible()

    page.get_by_label("Until").fill("")
    preview_button.click()
    expect(confirm_button).to_be_visible()
    expect(page.locator("#notices")).to_be_empty()

    ana.post(f"/batches/{batch_id}/undo")
    page.route("**/revert", lambda route: route.continue_(post_data="user_id=999&confirmed=true"))
    confirm_button.click()
    expect(page.locator("#notices .error")).to_be_visible()
    expect(confirm_button).to_have_count(0)
    page.errors.clear()
