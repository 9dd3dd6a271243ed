import random

import pytest

from callbox.errors import InvalidError
from callbox.features.recordings.sites.table_import import parse_degrees, read_sites
from callbox.formats.errors import FormatError
from tests.audio.file_builders import build_guano_chunk
from tests.features.recordings.recording_fixtures import get_recordings_by_name, make_audiomoth_wav, make_noise_wav

SITE_TABLE = (
    "Site,Latitude,Longitude,Time zone,Folder,Notes\nForêt,52.146,-4.474,UTC-5,CARD_07,wet\nHeath,,,Europe/London,,\n"
)


class ProjectFixture:
    def __init__(self, server):
        self.ana = server.create_user()
        self.id = self.ana.create_project()
        self.path = f"/projects/{self.id}"

    def add_recording(self, name, data=None):
        return self.ana.upload(self.id, data, name=name, duration_s=0.1)

    def get_column(self, field):
        return [item[field] for item in get_recordings_by_name(self.ana, self.id).values()]

    def get_site_names(self):
        names = {item["id"]: item["name"] for item in self.ana.items(f"{self.path}/sites")}
        return [names.get(site_id) for site_id in self.get_column("site_id")]

    def import_sites(self, text):
        return self.ana.http.post(f"{self.path}/sites/import", files={"file": text.encode()})


def test_sites_come_from_directory_names_and_give_times_their_zone(any_server):
    project = ProjectFixture(any_server)
    project.add_recording(
        "2021/North marsh/20210502_040000.wav", make_noise_wav(1, after=build_guano_chunk(Loc_Position="52.1 4.4"))
    )
    project.add_recording("2021/Heath/x.wav", make_audiomoth_wav(2, "04:00:00 02/05/2021 (UTC)"))
    project.add_recording("loose.wav")
    assert project.get_column("started_at") == [None, "2021-05-02T04:00:00Z", None]
    assert project.get_column("time_doubt") == ["no-zone", None, None]

    assert project.ana.post(f"{project.path}/sites/from-folders", level=2, zone="utc+2") == {"recordings": 2}
    project.add_recording("2022/north_marsh/20221030_023000.wav")
    assert project.get_site_names() == ["North marsh", "Heath", None, "North marsh"]
    assert project.get_column("started_at")[:2] == ["2021-05-02T02:00:00Z", "2021-05-02T04:00:00Z"]
    assert project.get_column("local_start")[:2] == ["2021-05-02T04:00:00", "2021-05-02T06:00:00"]

    _, marsh = project.ana.items(f"{project.path}/sites")
    assert (marsh["latitude"], marsh["longitude"], marsh["zone"]) == (52.1, 4.4, "UTC+02:00")
    project.ana.patch(f"/sites/{marsh['id']}", zone="Europe/Amsterdam")
    assert project.get_column("time_doubt") == [None, None, None, "overlap"]
    project.ana.delete(f"/sites/{marsh['id']}")
    assert project.get_column("time_doubt") == ["no-zone", None, None, "no-zone"]


def test_a_recording_joins_a_site_by_prefix_or_recorder_but_not_when_two_fit(server):
    project = ProjectFixture(server)
    for name, aliases in [("1", []), ("2", []), ("Pond", ["247AA5075E06337D", "2/1"]), ("Pond east", [])]:
        project.ana.post(f"{project.path}/sites", name=name, aliases=aliases)
    project.add_recording("POND_EAST_20210502_040000.wav")
    project.add_recording("x.wav", make_audiomoth_wav(1, "04:00:00 02/05/2021 (UTC)"))
    for name in ("1/2/x.wav", "2/1/x.wav", "Ponderosa/x.wav"):
        project.add_recording(name)
    assert project.get_site_names() == ["Pond east", "Pond", None, "Pond", None]
    assert project.ana.http.post(f"{project.path}/sites", json={"name": "pond-east"}).status_code == 409


def test_sites_come_from_a_table_all_or_none_and_a_second_import_updates(any_server):
    project = ProjectFixture(any_server)
    project.add_recording("CARD_07/20210502_040000.wav")
    refused = project.import_sites(SITE_TABLE + "Moor,5712345,612345,,,\n").json()
    assert refused["detail"].startswith("Line 4: “5712345” is not a latitude")
    assert project.ana.items(f"{project.path}/sites") == []

    assert project.import_sites(SITE_TABLE).json() == {
        "created": 2,
        "updated": 0,
        "recordings": 1,
        "ignored_columns": ["Notes"],
        "ignored_lines": [],
    }
    assert project.get_column("started_at") == ["2021-05-02T09:00:00Z"]
    assert project.import_sites("site,utc offset,recorder\nFORÊT,-4,S4A03895\n").json()["updated"] == 1
    forest = project.ana.items(f"{project.path}/sites")[0]
    assert (forest["latitude"], forest["aliases"]) == (52.146, ["CARD_07", "S4A03895"])
    assert project.get_column("started_at") == ["2021-05-02T08:00:00Z"]


@pytest.mark.parametrize(
    "data",
    [
        SITE_TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("cp1252"),
        SITE_TABLE.replace(",", "\t").encode("utf-16"),
        ("Survey sites 2021\n\n" + SITE_TABLE.replace("Latitude,Longitude", "Lat (WGS84),LONGITUDE_DD")).encode(
            "utf-8-sig"
        ),
        SITE_TABLE.replace("52.146,-4.474", "52.146° N,4.474W").replace("Heath,,", "Heath,NA,NA").encode(),
    ],
)
def test_a_table_of_sites_reads_the_same_however_it_was_saved(data):
    def read_rows(data):
        return [(row.name, row.aliases, row.fields) for row in read_sites(data).rows]

    assert read_rows(data) == read_rows(SITE_TABLE.encode())


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("A,1,2,,\nA,1,3,,", "Line 3: “A” has another longitude on line 2"),
        ("A,1,,,", "Line 2: Give both"),
        ("A,,,EST,", "Line 2: “EST” is not a time zone"),
        ("A,,,,card\nB,,,,card", "Line 3: “card” already stands for the site “A”"),
        (",1,2,,", "Line 2: Give the site a name"),
    ],
)
def test_an_invalid_row_is_rejected_with_its_line(server, rows, reason):
    assert ProjectFixture(server).import_sites(f"site,lat,lon,tz,folder\n{rows}\n").json()["detail"].startswith(reason)


def test_degrees_are_read_as_a_gps_shows_them():
    for text in ("-1,5", "−1.5", "W 1.5", "-1.5E+00", "1°30'W", "1° 30′ 00″ w", "1 30 W", "-1:30:00"):
        assert parse_degrees(text, "longitude") == -1.5
    for text in ("1.5 N", "-1.5 W", "181", "1°75'", "1.5 30", "nan", "1,234,567"):
        with pytest.raises(InvalidError):
            parse_degrees(text, "longitude")


def test_a_mangled_table_of_sites_gives_rows_or_an_error_message():
    rng, outcomes = random.Random(0), set()
    for _ in range(1500):
        data = bytearray(SITE_TABLE.encode())
        for _ in range(3):
            data[rng.randrange(len(data))] = rng.choice(b"\0\n\",;.-9eE'\xff \t")
        try:
            outcomes.add(all(abs(row.fields.get("latitude", 0)) <= 90 for row in read_sites(bytes(data)).rows))
        except FormatError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_one_recorders_clock_is_corrected_in_bulk_and_undone(any_server):
    project = ProjectFixture(any_server)
    for number, (day, serial) in enumerate([(2, "A" * 16), (3, "A" * 16), (4, "A" * 16), (2, "B" * 16)]):
        project.add_recording(
            f"card/{number}.wav", make_audiomoth_wav(number, f"23:30:00 0{day}/05/2021 (UTC)", serial)
        )
    before = project.get_column("started_at")
    selection = {"device": "AudioMoth " + "A" * 16, "until": "2021-05-03", "folder": "card/"}
    first = project.ana.post(f"{project.path}/clock-corrections", selection=selection, shift_s=3600)
    assert project.get_column("started_at") == ["2021-05-03T00:30:00Z", "2021-05-04T00:30:00Z", *before[2:]]

    project.ana.post(f"{project.path}/clock-corrections", selection={"search": "0.WAV"}, shift_s=-60)
    project.ana.post(f"/clock-corrections/{first['id']}/undo")
    assert project.get_column("started_at") == ["2021-05-02T23:29:00Z", *before[1:]]
    assert project.ana.http.post(f"/clock-corrections/{first['id']}/undo").status_code == 409
    for shift_s in (0, 4e9, 1e30):
        body = {"selection": {}, "shift_s": shift_s}
        assert project.ana.http.post(f"{project.path}/clock-corrections", json=body).status_code == 422


def test_a_clock_that_was_never_set_is_rescued_by_the_true_start_of_the_first_file(server):
    project = ProjectFixture(server)
    project.ana.post(f"{project.path}/sites", name="Heath", zone="Europe/London")
    for number in (2, 1):
        project.add_recording(f"Heath/{number}.wav", make_audiomoth_wav(number, f"00:10:00 0{number}/01/1970 (UTC)"))
    assert project.get_column("started_at") == project.get_column("local_start") == [None, None]
    project.ana.post(f"{project.path}/clock-corrections", selection={}, first_start="2021-05-02T05:00:00")
    assert project.get_column("started_at") == ["2021-05-03T04:00:00Z", "2021-05-02T04:00:00Z"]
    assert project.get_column("local_start")[1] == "2021-05-02T05:00:00"


def test_annotators_neither_change_sites_and_clocks_nor_see_positions(server):
    project = ProjectFixture(server)
    recording_id = project.add_recording("Heath/20210502_040000 [-37.5 141.3].wav")
    heath = project.ana.post(f"{project.path}/sites", name="Heath", latitude=52.1234, longitude=4)
    ben = project.ana.add_screened_member(project.id, server.create_user("ben"))
    assert project.get_column("latitude") == [-37.5]
    assert (
        ben.get(f"/recordings/{recording_id}")["latitude"] is ben.items(f"{project.path}/sites")[0]["latitude"] is None
    )
    assert "52.1234" not in ben.http.get(f"{server.url}{project.path}/recordings/sites").text
    assert ben.http.patch(f"/sites/{heath['id']}", json={"zone": "UTC"}).status_code == 403
    assert ben.http.post(f"{project.path}/clock-corrections", json={"selection": {}, "shift_s": 1}).status_code == 403

    other = f"/projects/{ben.create_project()}/recordings/site"
    assert ben.http.post(other, json={"selection": {}, "site_id": heath["id"]}).status_code == 404
    assert (
        ben.http.post(other, json={"selection": {"recording_ids": [recording_id]}, "site_id": None}).status_code == 404
    )


def test_a_correction_moves_either_the_unset_clocks_or_the_dated_ones(any_server):
    project = ProjectFixture(any_server)
    corrections_path = f"{project.path}/clock-corrections"
    for name in ("19700101_001000.wav", "19700102_001000.wav", "20190522_051500.wav", "untimed.wav"):
        project.add_recording(name)
    for time_status, expected_count in (("never-set", 2), ("unknown", 1)):
        assert len(project.ana.items(f"{project.path}/recordings", time_status=time_status)) == expected_count

    for change, expected_starts in (
        ({"first_start": "2019-05-01T05:00"}, ["2019-05-01T05:00:00", "2019-05-02T05:00:00", "2019-05-22T05:15:00"]),
        ({"shift_s": 18_000 * 86400}, ["2019-04-14T00:10:00", "2019-04-15T00:10:00", "2019-05-22T05:15:00"]),
        ({"shift_s": 3600}, [None, None, "2019-05-22T06:15:00"]),
    ):
        preview = project.ana.post(f"{corrections_path}/preview", selection={}, **change)
        correction = project.ana.post(corrections_path, selection={"expected_digest": preview["digest"]}, **change)
        assert project.get_column("local_start") == [*expected_starts, None]
        changed = [
            item for item in get_recordings_by_name(project.ana, project.id).values() if item["clock_correction_s"]
        ]
        assert [item["new_local_start"] for item in preview["examples"]] == [item["local_start"] for item in changed]
        assert preview["excluded_count"] == 4 - len(changed)
        project.ana.post(f"/clock-corrections/{correction['id']}/undo")


def test_the_unset_clocks_of_two_recorders_do_not_share_a_first_start(server):
    project = ProjectFixture(server)
    for seed, serial in enumerate(("A" * 16, "B" * 16)):
        project.add_recording(f"{seed}.wav", make_audiomoth_wav(seed, "00:10:00 01/01/1970 (UTC)", serial))
    body = {"selection": {}, "first_start": "2021-05-02T05:00:00"}
    assert "2 recorders" in project.ana.http.post(f"{project.path}/clock-corrections", json=body).json()["detail"]


def test_a_recording_without_a_time_is_given_one_and_undo_removes_it(any_server):
    project = ProjectFixture(any_server)
    corrections_path = f"{project.path}/clock-corrections"
    project.ana.post(f"{project.path}/sites", name="Heath", zone="UTC+2")
    recording_id, _ = project.add_recording("Heath/a.wav"), project.add_recording("Heath/b.wav")
    original = get_recordings_by_name(project.ana, project.id)
    body = {"selection": {}, "first_start": "2021-05-02T05:00:00"}
    assert project.ana.http.post(corrections_path, json=body).status_code == 422

    assignment = project.ana.post(corrections_path, **body | {"selection": {"recording_ids": [recording_id]}})
    assert project.get_column("started_at") == ["2021-05-02T03:00:00Z", None]
    assert project.get_column("time_source") == ["manual", None]
    shift = project.ana.post(corrections_path, selection={}, shift_s=60)
    assert project.ana.http.post(f"/clock-corrections/{assignment['id']}/undo").status_code == 409
    for correction in (shift, assignment):
        project.ana.post(f"/clock-corrections/{correction['id']}/undo")
    assert get_recordings_by_name(project.ana, project.id) == original


def test_every_bulk_change_is_rejected_if_the_selection_differs_from_its_preview(server):
    project = ProjectFixture(server)
    project.add_recording("20210502_040000.wav")
    digest = project.ana.post(f"{project.path}/clock-corrections/preview", selection={}, shift_s=60)["digest"]
    project.add_recording("20210503_040000.wav")
    selection = {"expected_digest": digest}
    for path, body in (
        ("clock-corrections", {"selection": selection, "shift_s": 60}),
        ("recordings/site", {"selection": selection, "site_id": None}),
        ("bin", selection),
    ):
        assert project.ana.http.post(f"{project.path}/{path}", json=body).status_code == 409
    assert project.get_column("clock_correction_s") == [0, 0]
