import pytest

from callbox.cli.simulation.label_tables import LabelNames, read_clip_table
from callbox.features.recordings.sites.table_import import read_sites
from callbox.formats.reader import read_annotations


@pytest.mark.parametrize(
    "name", ["Total", "TOTAL:", "Grand total", "Total (2 sites)", "Mean", "All sites", "Max Total"]
)
def test_a_summary_row_with_plausible_coordinates_is_no_site(name):
    table = read_sites(f"lat,lon,site\n1,2,Heath\n3,4,Max\n5,6,Total Gym\n9,12,{name}\n".encode())
    assert ([row.name for row in table.rows], table.ignored_lines) == (["Heath", "Max", "Total Gym"], [5])


def test_subtotals_and_means_are_no_annotations_but_an_animal_called_max_is():
    table = b"Selection,start_s,end_s,label\n1,1,2,Wren\nSubtotal,1,2,\n2,3,4,Wren\nMean,2,3,\n```\n"
    reading = read_annotations(table, name="dawn.csv")
    assert [record.start_s for record in reading.records] == [1, 3]
    assert [(problem.line, problem.severity) for problem in reading.problems] == [(3, "warning"), (5, "warning")]
    assert len(read_annotations(b"label,start_s,end_s\nBo,1,2\nMax,3,4\n", name="dawn.csv").records) == 2


def test_a_clip_table_from_a_spreadsheet_keeps_its_flags_and_loses_its_totals():
    clips = read_clip_table(b"file,Wren,Robin\na.wav,1.00E+00,0\nb.wav,0.00E+00,1\nTotal,1,1\n", LabelNames())
    assert [(clip.file, clip.labels) for clip in clips] == [("a.wav", {0}), ("b.wav", {1})]
