import pytest
from playwright.sync_api import expect

from tests.support.problems import get_error_code


def get_labels(workspace):
    return {label["name"]: label for label in workspace.ana.items(f"/projects/{workspace.project_id}/labels")}


def list_box_labels(workspace):
    return [box["label"] for box in workspace.ana.items(f"{workspace.path}/annotations")]


def test_labels_are_added_renamed_recoloured_given_keys_merged_and_separated_on_their_page(workspace, open_page):
    workspace.ana.post(f"{workspace.path}/annotations", start_s=1, end_s=2, label="Robin")
    page = open_page(workspace.server, workspace.ana, f"/projects/{workspace.project_id}/labels")
    page.get_by_label("Add labels").fill("Dunnock\n wren ")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("#label-table tbody tr")).to_have_count(3)
    page.wait_for_load_state()

    for change in [
        lambda: page.get_by_label("Colour of Wren").fill("#112233"),
        lambda: (page.get_by_label("Name of Dunnock").fill("<b>Accentor"), page.keyboard.press("Enter")),
        lambda: page.get_by_label("Key of Wren").select_option("2"),
    ]:
        with page.expect_response(lambda response: response.request.method == "PATCH"):
            change()
    expect(page.get_by_label("Key of Robin")).to_have_value("1")
    assert list(get_labels(workspace)) == ["Wren", "Robin", "<b>Accentor"]
    assert get_labels(workspace)["Wren"]["colour"] == "#112233"

    page.get_by_role("button", name="Merge Robin").click()
    page.get_by_label("Into").fill("wren")
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(page.locator("#label-table")).to_contain_text("includes Robin")
    assert list_box_labels(workspace) == ["Wren"]
    page.get_by_role("button", name="Separate Robin").click()
    expect(page.get_by_label("Name of Robin")).to_be_visible()
    assert list_box_labels(workspace) == ["Robin"]


def test_a_merged_name_still_finds_its_label_through_a_second_merge(workspace):
    workspace.ana.post(f"{workspace.path}/annotations", start_s=1, end_s=2, label="Troglodytes")
    workspace.ana.post(f"/labels/{get_labels(workspace)['Troglodytes']['id']}/merge", into="Robin")
    workspace.ana.post(f"/labels/{get_labels(workspace)['Robin']['id']}/merge", into="Wren")
    box = workspace.ana.post(f"{workspace.path}/annotations", start_s=3, end_s=4, label="troglodytes")
    assert list_box_labels(workspace) == ["Wren", "Wren"]
    assert box["label_id"] == get_labels(workspace)["Wren"]["id"]
    assert list(get_labels(workspace)) == ["Wren"]


def test_a_bad_label_edit_is_rejected_with_its_reason(workspace):
    before = get_labels(workspace)
    path = f"/labels/{before['Wren']['id']}"
    for body, code in [
        ({"name": " ROBIN "}, "label-name-taken"),
        ({"name": "  "}, "name-empty"),
        ({"shortcut": "r"}, "shortcut-invalid"),
        ({"shortcut": "12"}, "shortcut-invalid"),
    ]:
        assert get_error_code(workspace.ana.http.patch(path, json=body)) == code
    assert "colour" in workspace.ana.http.patch(path, json={"colour": "red;x"}).json()["detail"]
    response = workspace.ana.http.post(f"{path}/merge", json={"into": "wren"})
    assert get_error_code(response) == "label-merged-into-itself"
    annotator = workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user("ben"))
    assert annotator.http.patch(path, json={"name": "Mine"}).status_code == 403
    assert get_labels(workspace) == before


@pytest.mark.parametrize("route", ["annotations", "reviews"])
def test_a_label_of_another_project_cannot_be_used(workspace, route):
    [foreign] = workspace.ana.items(f"/projects/{workspace.ana.create_project(['Secret'], name='Other')}/labels")
    named = {"label_id": foreign["id"]} if route == "annotations" else {"label_ids": [foreign["id"]]}
    response = workspace.ana.http.post(f"{workspace.path}/{route}", json={"start_s": 1, "end_s": 2, **named})
    assert response.status_code == 404
    assert "Secret" not in response.text


def test_forty_labels_have_forty_colours(server):
    ana = server.create_user()
    project_id = ana.create_project([f"Species {number}" for number in range(40)])
    assert len({label["colour"] for label in ana.items(f"/projects/{project_id}/labels")}) == 40
