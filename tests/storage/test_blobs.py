import hashlib
import os
import random

import pytest
from sqlalchemy import func, select

from callbox.storage.blobs import CHUNK_BYTES
from callbox.storage.tables import BlobChunk


@pytest.mark.parametrize("size", [0, 16 * CHUNK_BYTES + 1])
def test_a_blob_reads_back_whole_and_from_any_offset(any_server, size):
    blobs, data = any_server.backend.blobs, random.Random(0).randbytes(size)
    key = blobs.put_bytes(data)

    assert key == hashlib.sha256(data).hexdigest() == blobs.put_bytes(data)
    assert blobs.read(key) == data
    with blobs.open(key) as file:
        assert file.seek(0, os.SEEK_END) == size
        for start in (CHUNK_BYTES - 5, 3, max(size - 4, 0), size + 10):
            file.seek(start)
            assert file.read(CHUNK_BYTES + 9) == data[start : start + CHUNK_BYTES + 9]


@pytest.mark.usefixtures("postgres")
def test_on_postgres_no_audio_lies_in_the_data_directory(make_server):
    server = make_server("postgres")
    server.backend.blobs.put_bytes(b"sound")
    assert not (server.settings.data_dir / "blobs").exists()


@pytest.mark.usefixtures("postgres")
def test_postgres_spends_no_time_on_compressing_audio(make_server):
    backend = make_server("postgres").backend
    backend.blobs.put_bytes(bytes(CHUNK_BYTES))
    with backend.read() as session:
        assert session.scalar(select(func.pg_column_size(BlobChunk.data))) >= CHUNK_BYTES


def test_a_missing_blob_is_a_missing_file(any_server):
    with pytest.raises(FileNotFoundError):
        any_server.backend.blobs.open("0" * 64)
