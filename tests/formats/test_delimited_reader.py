import pytest

from callbox.formats.delimited import reader as table_module
from callbox.formats.delimited.reader import read_table
from callbox.formats.errors import FormatError
from callbox.formats.labels import clean_label, make_label_key


def read_numbers(text):
    table = read_table(text.encode())
    readers = table.make_number_readers(range(len(table.header)))
    return [[read(row.cells[column], row.line) for column, read in readers.items()] for row in table.rows]


def test_rows_keep_their_lines_under_titles_and_across_quoted_breaks():
    table = read_table(b'Survey, 2024\n\nsite,lat,note\nA,1,"two\nlines"\n\nB,2\n', expect=["site", "lat"])
    assert (table.header, table.header_line) == (["site", "lat", "note"], 3)
    assert table.rows == [(4, ["A", "1", "two\nlines"]), (7, ["B", "2", ""])]


def test_without_expected_names_the_header_is_the_first_full_row():
    assert read_table(b"Labels;;;\nfile;wren;robin;owl\na.wav;1;0;0\n").header == ["file", "wren", "robin", "owl"]


def test_a_column_is_found_whatever_its_case_and_punctuation():
    assert read_table(b"x,Begin.Time..s.\n1,2\n").find_column("start", "Begin Time (s)") == 1


def test_two_different_columns_of_one_name_are_rejected():
    with pytest.raises(FormatError, match="Two columns are called “lat”"):
        read_table(b"lat,Lat\n1,2\n").find_column("lat")


def test_the_row_names_of_r_do_not_shift_the_columns():
    table = read_table(b'"start"\t"end"\n"1"\t0.5\t2\n"2"\t3\t4\n')
    assert [row.cells[table.find_column("start")] for row in table.rows] == ["0.5", "3"]


def test_a_row_longer_than_the_header_is_rejected_with_its_line():
    with pytest.raises(FormatError, match="Line 3: This row has 4 cells"):
        read_table(b"start,end\n1,2\n1,5,2,5\n", expect=["start"])


def test_an_unclosed_quote_is_rejected_in_csv_and_is_text_between_tabs():
    with pytest.raises(FormatError, match="Line 2: A quotation mark"):
        read_table(b'a,b\n1,"wren\n2,owl\n')
    assert [r.cells[1] for r in read_table(b'a\tb\n1\t"wren\n2\towl"\n').rows] == ['"wren', 'owl"']


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1,457;2.500\n0,5;3.000\n", [[1.457, 2500], [0.5, 3000]]),
        ("a\tb\n1.457\t2,500\n0.5\t3,000\n", [[1.457, 2500], [0.5, 3000]]),
        ("a;b\n1,457;2,125\n", [[1.457, 2.125]]),
        ("a;b\n1.234,5;1 234,5\n", [[1234.5, 1234.5]]),
        ("a\tb\n1,234.5\t−1e3\nNA\t\n", [[1234.5, -1000], [None, None]]),
    ],
)
def test_numbers_are_read_as_the_rest_of_the_table_writes_them(text, expected):
    assert read_numbers(text) == expected


@pytest.mark.parametrize("text", ["a\tb\n1\t2\n1,457\t3\n", "a\tb\n0.5\t2\n1,457\t3\n"])
def test_a_number_that_could_be_two_things_is_rejected(text):
    with pytest.raises(FormatError, match=r"Line 3: “1,457” under “a” could be 1\.457 or 1457"):
        read_numbers(text)


@pytest.mark.parametrize("cell", ["inf", "1e999", "1_0", "1 2", "1.2.3", "soon"])
def test_what_is_not_a_finite_number_is_rejected(cell):
    with pytest.raises(FormatError, match="is not a number"):
        read_numbers(f"a\tb\n{cell}\t1\n")


@pytest.mark.parametrize(
    ("data", "reason"), [(b"", "empty"), (b"PK\x03\x04abc", "workbook"), (b"RIFF\0\0\0\0WAVE", "not a text file")]
)
def test_what_is_not_a_table_is_named(data, reason):
    with pytest.raises(FormatError, match=reason):
        read_table(data)


def test_a_table_past_the_limits_is_rejected(monkeypatch):
    with pytest.raises(FormatError, match="more than 10,000 columns"):
        read_table(b"a," * 10_001)
    monkeypatch.setattr(table_module, "MAX_ROWS", 10)
    assert len(read_table(b"a,b\n" + b"1,2\n" * 10).rows) == 10
    with pytest.raises(FormatError, match="over 10 rows"):
        read_table(b"a,b\n" + b"1,2\n" * 11)


def test_labels_that_differ_in_case_spaces_or_unicode_form_share_a_key():
    spellings = ["Mésange bleue", " me\u0301sange  BLEUE\u200b", "MÉSANGE\xa0bleue\t", "Ｍésange bleue"]
    assert len({make_label_key(name) for name in spellings}) == 1
    assert make_label_key("Mesange bleue") != make_label_key("Mésange bleue")
    assert clean_label(spellings[1]) == "mésange BLEUE"
