import io
import zipfile

import pytest

from callbox.formats.coordinates import redact_cell_coordinates, redact_coordinates

NAME_TEMPLATE = "20160916_Cast [{0}]/20160916_154131_Cast [{0}].wav"
FIRST_NAME, SECOND_NAME = NAME_TEMPLATE.format("-37.5397 141.3252"), NAME_TEMPLATE.format("-37.6418 141.4471")
REDACTED_NAME = NAME_TEMPLATE.format("position")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        (FIRST_NAME, REDACTED_NAME),
        ("20160823_063006_Dawn _-1.4763 178.8986_.wav", "20160823_063006_Dawn _[position]_.wav"),
        ("S20240815T091156.982648+1000_-12.34567+78.98102.wav", "S20240815T091156.982648+1000_[position].wav"),
        ("20180226_040000Z_+40.121-075.001.flac", "20180226_040000Z_[position].flac"),
        ("Recording_20260121_110301_GPS_13.9453_41.1349.wav", "Recording_20260121_110301_GPS_[position].wav"),
        ("Wood 51.7391N, 1.3462W/a.wav", "Wood [position]/a.wav"),
        ("lat51.7391_lon-1.3462_east.wav", "[position]_east.wav"),
        ("Wood 51°44'20.8\"N 1°20'46.3\"W/a.wav", "Wood [position]/a.wav"),
        ("N51 44.346 W001 20.772_dawn.wav", "[position]_dawn.wav"),
        ("S12_03_E1_05.wav", None),
        ("dawn_12.500_15.500.wav", None),
        ("5678.190522051500.wav", None),
        ("S20240815T091156.982648+1000_E20240815T091251.967555+1000.wav", None),
        ("SM301297_0+1_20170912_220000.wav", None),
    ],
)
def test_a_position_is_taken_out_of_a_name_and_nothing_else_is(name, shown):
    assert redact_coordinates(name) == (shown or name)


def test_only_reviewers_and_owners_get_the_position_in_a_name_and_tables_still_find_their_files(team):
    first_id, second_id = (team.ana.upload(team.project_id, name=name) for name in (FIRST_NAME, SECOND_NAME))
    team.server.run_jobs()
    assert [person.get(f"/recordings/{first_id}")["name"] for person in (team.dee, team.bo)] == [
        FIRST_NAME,
        REDACTED_NAME,
    ]
    assert team.bo.items(f"{team.project}/recordings", search="141.3") == []
    for search in ("141.3", "Cast [-37.5397 141.3252]"):
        assert [item["id"] for item in team.dee.items(f"{team.project}/recordings", search=search)] == [first_id]

    table = SECOND_NAME.replace(".wav", ".txt"), b"1.0\t2.0\tWren\n"
    team.bo.request_json("POST", f"{team.project}/imports", files={"file": table})
    assert [len(team.bo.items(f"/recordings/{item}/annotations")) for item in (first_id, second_id)] == [0, 1]

    team.ana.post(f"{team.project}/sites/from-folders", level=1)
    sites = [site_row["name"] for site_row in team.bo.items(f"{team.project}/sites")]
    assert sites == ["20160916_Cast [position]", "20160916_Cast [position] 2"]

    assert SECOND_NAME in team.dee.http.get(f"{team.project}/export").text
    visible = [team.bo.http.get(f"{team.project}/{path}").text for path in ("export", "history", "sites", "imports")]
    visible += zipfile.ZipFile(io.BytesIO(team.bo.http.get(f"{team.project}/export?format=clips").content)).namelist()
    assert "141.4471" not in "".join(visible)
    again = team.bo.request_json("POST", f"{team.project}/imports", files={"file": ("mine.csv", visible[0])})
    assert (again["annotations"], again["duplicates"]) == (0, 1)


def test_a_frozen_version_holds_no_position_because_any_member_can_download_it(team):
    team.ana.post(f"/recordings/{team.ana.upload(team.project_id, name=FIRST_NAME)}/annotations", start_s=1, end_s=2)
    version = team.ana.post(f"{team.project}/versions", name="First")
    team.server.run_jobs()
    archive = zipfile.ZipFile(io.BytesIO(team.bo.http.get(f"/versions/{version['id']}/archive").content))
    visible = b"".join(map(archive.read, archive.namelist())).decode()
    assert REDACTED_NAME in visible
    assert "141.3252" not in visible


@pytest.mark.parametrize(
    "header", ["lat", "LONG", "Latitude (°)", "decimalLongitude", "site_lon", "siteLat", "Lat1", "UTM X", "Grid ref"]
)
def test_a_number_under_a_position_s_header_is_hidden(header):
    assert redact_cell_coordinates({header: "51,7"}) == {header: "[position]"}


def test_measurements_and_words_are_not_taken_for_positions():
    cells = {"Max Freq (Hz)": "5512.5000", "Latency": "0.25", "Plate": "12", "Long call": "yes", "Proxy": "1"}
    assert redact_cell_coordinates(cells) == cells


def test_coordinates_in_columns_that_an_import_kept_reach_only_the_exports_of_reviewers_and_owners(team):
    recording_id = team.ana.upload(team.project_id, name=FIRST_NAME)
    header = "Begin Time (s)\tEnd Time (s)\tBegin Path\tEnd Path\tSpecies\tLongitude\tPlace\tWind\n"
    row = f"1\t2\t{FIRST_NAME}\t{FIRST_NAME}\tWren\t141.3252\t37.5397, 141.3252\t3\n"
    team.ana.request_json("POST", f"{team.project}/imports", files={"file": ("a.txt", header + row)})

    assert f'{FIRST_NAME},141.3252,"37.5397, 141.3252",3' in team.dee.http.get(f"{team.project}/export").text
    [visible] = team.bo.items(f"/recordings/{recording_id}/annotations")
    assert visible["extra"] == {
        "End Path": REDACTED_NAME,
        "Longitude": "[position]",
        "Place": "[position]",
        "Wind": "3",
    }
    for format in ("csv", "raven", "aoef"):
        assert "141.3252" not in team.bo.http.get(f"{team.project}/export", params={"format": format}).text
