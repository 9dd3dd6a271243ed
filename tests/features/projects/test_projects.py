import pytest

from callbox.features.labels.list_parser import parse_label_list
from tests.support.problems import get_error_code


@pytest.mark.parametrize(
    "text",
    [
        "Wren\nSong Thrush",
        "\ufeffWren \r\n\r\n  Song\u00a0Thrush\r\nwren\r\n",
        "Wren, Song Thrush",
        "Wren; Song Thrush;",
        "Wren,\nSong Thrush,",
        '"Wren"\n"Song Thrush"',
        "- Wren\n• Song Thrush",
        "1. Wren\n2) Song Thrush",
        "Wren\tTroglodytes troglodytes\nSong Thrush\tTurdus philomelos",
        "1\tWren\n2\tSong Thrush",
        "Species\nWren\nSong Thrush\nTotal",
        "Survey\n\nLatin name;Common name;Count\nT. troglodytes;Wren;3\nT. philomelos;Song Thrush;4\nTotal;;7",
    ],
)
def test_a_pasted_list_gives_the_same_labels_however_it_was_typed(text):
    assert parse_label_list(text) == ["Wren", "Song Thrush"]


def test_a_comma_inside_a_name_and_a_numeric_label_survive():
    assert parse_label_list("Wren\nGull, species\nMax") == ["Wren", "Gull, species", "Max"]
    assert parse_label_list("Thrush, Song\n12\n4.5 kHz whistle") == ["Thrush, Song", "12", "4.5 kHz whistle"]


def test_labels_that_differ_in_case_or_spacing_are_one(any_server):
    ana = any_server.create_user()
    project_id = ana.create_project(["Wren", " wren ", "Grive musicienne", "GRIVE  MUSICIENNE", ""])
    assert [label["name"] for label in ana.items(f"/projects/{project_id}/labels")] == ["Wren", "Grive musicienne"]


def test_a_project_keeps_an_owner(any_server):
    ana = any_server.create_user()
    project_id = ana.create_project()
    response = ana.http.post(f"/projects/{project_id}/members", json={"name": "ana", "role": "viewer"})
    assert (response.status_code, get_error_code(response)) == (409, "last-owner")
    assert ana.items(f"/projects/{project_id}/members")[0]["role"] == "owner"


def test_overlapping_reviews_count_once_as_reviewed_time(any_server):
    ana = any_server.create_user()
    project_id = ana.create_project()
    first, second = ana.upload(project_id), ana.upload(project_id)
    any_server.run_jobs()
    for recording_id, start_s, end_s in [(first, 0, 5), (first, 1, 2), (first, 4, 7), (first, 9, 10), (second, 0, 3)]:
        ana.post(f"/recordings/{recording_id}/reviews", start_s=start_s, end_s=end_s)

    assert ana.get(f"/projects/{project_id}/progress")["total"]["reviewed_s"] == 11
