import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from callbox.audio.io.disk_cache import DiskCache


def list_entries(directory):
    return sorted((directory / "entries").iterdir())


def test_the_least_recently_used_entries_go_first(tmp_path):
    cache, computed = DiskCache(tmp_path, max_bytes=39_000), []
    for key in "abcadab":
        cache.read_bytes(key, lambda key=key: computed.append(key) or bytes(10_000))
        for entry in list_entries(tmp_path):
            os.utime(entry, (0, entry.stat().st_mtime - 10))
        assert sum(entry.stat().st_size for entry in list_entries(tmp_path)) <= 39_000
    assert computed == list("abcdb")


def test_an_entry_larger_than_the_cap_stays_until_the_next_one(tmp_path):
    cache = DiskCache(tmp_path, max_bytes=10)
    cache.read_bytes("large", lambda: bytes(100))
    assert cache.read_bytes("large", lambda: b"made again") == bytes(100)
    cache.read_bytes("next", lambda: b"x")
    assert len(list_entries(tmp_path)) == 1


def test_callers_that_arrive_together_make_an_entry_once(tmp_path):
    computed = []

    def compute_entry():
        computed.append(time.sleep(0.05))
        return b"image"

    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: DiskCache(tmp_path, 10**6).read_bytes("key", compute_entry), range(4)))
    assert (results, len(computed)) == ({b"image"}, 1)


def test_a_failed_or_killed_writer_leaves_nothing_behind(tmp_path):
    cache = DiskCache(tmp_path, max_bytes=10_000)
    with pytest.raises(ZeroDivisionError):
        cache.open("key", lambda file: file.write(b"half") / 0)
    assert list_entries(tmp_path) == []
    (tmp_path / "entries" / "abc.partial").write_bytes(bytes(20_000))
    assert cache.read_bytes("key", lambda: b"whole") == b"whole"
    assert len(list_entries(tmp_path)) == 1
