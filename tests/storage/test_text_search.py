import unicodedata

import pytest
from sqlalchemy import Text, literal, select

from callbox.storage.text_search import contains_text


def test_case_and_normalization_form_are_ignored_and_wildcards_are_literal(any_server):
    cases = [
        ("Öland/dawn.wav", "öLAND", True),
        (unicodedata.normalize("NFD", "Öland"), "öland", True),
        ("öland", unicodedata.normalize("NFD", "Öland"), True),
        ("ΔΆΣΟΣ", "δάσος", True),
        ("δάσος", "ΔΆΣΟΣ", True),
        ("STRASSE", "straße", True),
        ("Лес (1) [a]\\b", "лес (1) [A]\\", True),
        ("Oland", "öland", False),
        ("Öland", "ö.and", False),
        ("Öland", "l%d", False),
    ]
    with any_server.backend.read() as session:
        for value, search, expected in cases:
            assert session.scalar(select(contains_text(literal(value, Text), search))) == expected, (value, search)


@pytest.mark.parametrize("search", ["öland", "ÖLAND"])
def test_every_search_box_finds_a_name_in_another_case(server, search):
    ana = server.create_user()
    project_id = ana.create_project(["Öland wren", "Robin"])
    recording_id = ana.upload(project_id, name="Öland/dawn.wav", duration_s=1)
    for path, expected in [
        (f"/api/v1/projects/{project_id}/recordings", "dawn.wav"),
        (f"/projects/{project_id}/recordings", "dawn.wav"),
        (f"/recordings/{recording_id}/list", "dawn.wav"),
        (f"/projects/{project_id}/labels/table", 'value="Öland wren" '),
    ]:
        assert expected in ana.http.get(f"{server.url}{path}", params={"search": search}).text, path
