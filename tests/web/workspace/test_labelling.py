import re

import pytest
from playwright.sync_api import expect

from callbox.features.accounts import sessions
from tests.support.api_user import PASSWORD
from tests.support.audio import encode_wav, synthesize_tones
from tests.support.servers import wait_until
from tests.web.workspace.driver import SpectrogramDriver


def list_stored_fields(workspace, *fields):
    boxes = workspace.ana.items(f"{workspace.path}/annotations")
    return [box[fields[0]] if len(fields) == 1 else tuple(box[field] for field in fields) for box in boxes]


def test_the_first_box_takes_at_most_twelve_actions_the_next_one_and_another_species_two(server, open_page):
    with server.backend.write() as session:
        key = sessions.issue_setup_token(session)
    page = open_page(server, None, f"/setup?key={key}")
    audio_file = {"name": "dawn.wav", "mimeType": "audio/wav", "buffer": encode_wav(synthesize_tones(10))}
    chooser = []
    page.on("filechooser", chooser.append)

    def choose_file():
        while not chooser:
            page.wait_for_timeout(20)
        with page.expect_response(lambda response: response.status == 201 and "name" in response.json()):
            chooser[0].set_files(audio_file)

    def run_actions(actions):
        for action in actions:
            action()
        SpectrogramDriver(page).wait_until_saved()
        response = page.request.get("/api/v1/recordings/1/annotations").json()
        return len(actions), [box["label"] for box in response["items"]]

    count, labels = run_actions(
        [
            lambda: page.get_by_label("Your name").fill("ana"),
            lambda: page.get_by_label("Password").fill(PASSWORD),
            lambda: page.get_by_role("button", name="Make my account").click(),
            lambda: page.get_by_label("Name", exact=True).fill("Woodland"),
            lambda: page.get_by_label("Species and other sounds").fill("Wren\nRobin"),
            lambda: page.get_by_role("button", name="Make the project").click(),
            lambda: page.get_by_text("Choose files").click(),
            choose_file,
            lambda: page.get_by_role("link", name="Annotate", exact=True).first.click(),
            lambda: SpectrogramDriver(page).drag(0.1, 0.2, 0.2, 0.4),
        ]
    )
    assert count <= 12
    assert labels == ["Wren"]
    plot = SpectrogramDriver(page)
    assert run_actions([lambda: plot.drag(0.3, 0.2, 0.4, 0.4)]) == (1, ["Wren", "Wren"])
    assert run_actions([lambda: plot.press("2"), lambda: plot.drag(0.5, 0.2, 0.6, 0.4)]) == (
        2,
        ["Wren", "Wren", "Robin"],
    )


def test_every_kind_of_edit_is_saved_and_can_be_undone_and_redone_even_after_a_reload(workspace, plot):
    page = plot.page
    fields = ("start_s", "end_s", "low_hz", "label", "sure", "note", "call_type")

    def fill_field(label, text):
        page.get_by_label(label, exact=True).fill(text)
        plot.press("Enter")

    def select_both():
        page.keyboard.down("Shift")
        plot.drag(0.02, 0.02, 0.9, 0.9)
        page.keyboard.up("Shift")
        plot.press("1")

    edits = [
        lambda: plot.drag(0.1, 0.2, 0.3, 0.6),
        lambda: plot.drag(0.2, 0.4, 0.3, 0.5),  # move
        lambda: plot.drag(0.4, 0.5, 0.5, 0.5),  # the right edge
        lambda: plot.press("2", "2"),
        lambda: plot.press("u"),
        lambda: fill_field("Note", "<b>far</b> =1+1 run 12"),
        lambda: fill_field("Call type", "song"),
        lambda: (plot.press("Escape"), plot.drag(0.3, 0.5, 0.7, 0.8)),  # from inside the first
        select_both,
        lambda: plot.press("Delete"),
    ]
    states = [[]]
    for edit in edits:
        edit()
        plot.wait_until_saved()
        states.append(list_stored_fields(workspace, *fields))
        assert states[-1] != states[-2]
    first, second = states[-2]
    assert first[:3] == pytest.approx((0.2 * 12, 0.5 * 12, 0.3 * 11_025), rel=0.01)
    assert first[3:] == ("Wren", False, "<b>far</b> =1+1 run 12", "song")
    assert second[3:] == ("Wren", True, "", "")
    assert states[-1] == []

    page.reload()
    plot.wait_until_painted()
    for key, expected in [("Control+z", states[-2::-1]), ("Control+Shift+z", states[1:])]:
        for state in expected:
            plot.press(key)
            wait_until(lambda state=state: list_stored_fields(workspace, *fields) == state, f"{key} to give {state}")
            plot.wait_until_saved()
            assert list_stored_fields(workspace, *fields) == state


def test_typing_finds_a_label_among_hundreds_or_adds_one_and_triggers_no_key(workspace, open_page):
    workspace.ana.post(
        f"/projects/{workspace.project_id}/labels", names=[*(f"Species {n}" for n in range(400)), "Rüppell's Warbler"]
    )
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, workspace.path))
    page = plot.page
    for text, name, left in [("rupp warb", "Rüppell's Warbler", 0.1), ("Nun 2 <i>?", "Nun 2 <i>?", 0.5)]:
        plot.press("l")
        page.keyboard.type(text)
        plot.press("Enter")
        plot.evaluate_script(
            f"new Promise((ok) => labels.current.name.length == {len(name)} ? ok() : labels.on('current', ok))"
        )
        plot.drag(left, 0.2, left + 0.1, 0.4)
    plot.wait_until_saved()
    assert list_stored_fields(workspace, "label", "sure") == [("Rüppell's Warbler", True), ("Nun 2 <i>?", True)]
    expect(page.locator(".box-table tbody th")).to_have_text(["Rüppell's Warbler", "Nun 2 <i>?"])
    assert workspace.ana.items(f"{workspace.path}/reviews") == []

    plot.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Mark the view as reviewed")


def test_with_no_label_chosen_each_box_is_drawn_first_and_named_after(workspace, plot):
    plot.page.get_by_role("button", name="No label").click()
    for left, key in [(0.1, "2"), (0.3, "1"), (0.5, "Escape")]:
        plot.drag(left, 0.2, left + 0.1, 0.4)
        plot.press(key)
    plot.wait_until_saved()
    assert list_stored_fields(workspace, "label") == ["Robin", "Wren", None]


def test_one_key_reviews_the_view_and_moves_on_but_never_takes_what_was_not_on_screen(workspace, open_page):
    following = workspace.ana.upload(workspace.project_id, name="evening.wav")
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, f"{workspace.path}?start_s=0&end_s=7"))
    page = plot.page

    def list_reviews():
        plot.wait_until_saved()
        return [
            (review["start_s"], review["end_s"], review["labels"])
            for review in workspace.ana.items(f"{workspace.path}/reviews")
        ]

    def wait_for_view():
        plot.wait_until_painted()
        page.wait_for_timeout(350)

    wait_for_view()
    # Twice within one task, as no machine under load could promise of real key presses.
    page.evaluate(
        "for (const _ of [1, 2]) document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'r', bubbles: true}))"
    )
    expect(page.locator("#notices")).to_contain_text("has not been on screen")
    assert list_reviews() == [(0, 7, ["Wren", "Robin"])]
    assert plot.evaluate_script("spectrogram.view.end_s") == 12

    plot.press("Control+z")
    expect(page.locator(".review-share")).to_have_text("0% reviewed")
    assert list_reviews() == []
    plot.press("Control+y")
    expect(page.locator(".review-share")).to_have_text("58% reviewed")
    plot.press("PageDown")
    wait_for_view()
    plot.press("r")
    expect(page).to_have_url(re.compile(f"/recordings/{following}"))
    plot.wait_until_painted()
    assert list_reviews() == [(0, 7, ["Wren", "Robin"]), (5, 12, ["Wren", "Robin"])]

    plot.press("f")
    expect(page.get_by_role("link", name="dawn.wav")).to_contain_text("✓ reviewed")
    page.get_by_text("Filters").click()
    page.get_by_label("Reviewed", exact=False).first.select_option("no")
    expect(page.locator("#file-list a")).to_have_text([re.compile("evening.wav")])


def test_a_viewer_can_look_but_not_draw(workspace, open_page):
    workspace.ana.post(f"{workspace.path}/annotations", start_s=1, end_s=3, label="Wren")
    viewer = workspace.ana.add_screened_member(workspace.project_id, workspace.server.create_user("vic"), "viewer")
    plot = SpectrogramDriver(open_page(workspace.server, viewer, workspace.path))
    plot.drag(0.5, 0.2, 0.6, 0.4)
    plot.press("]", "2", "Delete")
    expect(plot.page.locator(".box-details h2")).to_have_text("Wren")
    assert list_stored_fields(workspace, "label") == ["Wren"]


def test_on_any_layout_a_labels_digit_comes_before_the_symbol_on_its_key(workspace, open_page):
    workspace.ana.post(f"/projects/{workspace.project_id}/labels", names=list("34567"))
    plot = SpectrogramDriver(open_page(workspace.server, workspace.ana, workspace.path))

    def dispatch_key(key, code, **modifiers):
        plot.page.dispatch_event("body", "keydown", {"key": key, "code": code, **modifiers})
        return plot.evaluate_script("[labels.current.shortcut, spectrogram.viewport.span_s]")

    _, span_s = dispatch_key("&", "Digit1")
    assert dispatch_key("/", "Digit7", shiftKey=True) == ["7", span_s]
    assert dispatch_key("=", "Digit0", shiftKey=True) == ["7", pytest.approx(span_s / 2)]  # no label has the key 0
    assert dispatch_key("-", "Digit6") == ["6", pytest.approx(span_s / 2)]
    assert dispatch_key("[", "Digit5", modifierAltGraph=True)[0] == "6"
    assert dispatch_key(")", "Minus") == ["6", pytest.approx(span_s)]
