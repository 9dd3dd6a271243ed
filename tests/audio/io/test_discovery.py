from callbox.audio.io.discovery import find_audio


def test_a_directory_is_walked_in_order_without_system_entries(tmp_path):
    expected = ["a/20210502_040000.WAV", "b/20210502_040000.WAV", "b/Forêt [-37.5 141.3].flac", "c.wav/d.Mp3"]
    skipped = ["a/._20210502_040000.WAV", "CONFIG.TXT", ".Trashes/x.wav", "__MACOSX/x.wav", "$RECYCLE.BIN/x.wav"]
    for name in skipped + expected[::-1]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    (tmp_path / "broken.wav").symlink_to(tmp_path / "gone")
    assert [path.relative_to(tmp_path).as_posix() for path in find_audio([tmp_path])] == expected


def test_a_file_that_is_named_outright_is_taken_whatever_its_suffix(tmp_path):
    assert list(find_audio([tmp_path / "take.dat", tmp_path / "._take.wav"])) == [tmp_path / "take.dat"]
