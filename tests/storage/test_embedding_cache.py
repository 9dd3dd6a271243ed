import shutil

import numpy as np

from callbox.storage.embedding_cache import VECTOR_TYPE, open_embedding_matrix

BLOBS = {key: np.full((rows, 2), rows, VECTOR_TYPE).tobytes() for key, rows in {"a": 1, "b": 2, "c": 3}.items()}


def open_matrix(directory, fetched=None, **parts):
    def fetch_blobs(keys):
        (fetched if fetched is not None else []).extend(keys)
        return map(BLOBS.get, keys)

    return open_embedding_matrix(directory, dimensions=2, parts=list(parts.items()), fetch=fetch_blobs)


def test_the_cache_fetches_only_what_is_new_and_masks_what_is_gone(tmp_path):
    fetched = []
    open_matrix(tmp_path, fetched, first=["a", "b"])
    matrix = open_matrix(tmp_path, fetched, second=["c"])

    assert fetched == ["a", "b", "c"]
    assert matrix.live.tolist() == [False] * 3 + [True] * 3
    assert matrix.vectors[:, 0].tolist() == [1, 2, 2, 3, 3, 3]


def test_a_part_whose_vectors_changed_is_stored_anew(tmp_path):
    open_matrix(tmp_path, first=["a"])
    matrix = open_matrix(tmp_path, first=["b"])
    assert matrix.vectors[matrix.live, 0].tolist() == [2, 2]


def test_the_cache_recovers_from_a_killed_append_and_from_deletion(tmp_path):
    open_matrix(tmp_path / "pool", first=["a"])
    with (tmp_path / "pool/vectors.f16").open("ab") as file:
        file.write(b"cut")
    assert open_matrix(tmp_path / "pool", first=["a"], second=["b"]).vectors[:, 0].tolist() == [1, 2, 2]

    shutil.rmtree(tmp_path / "pool")
    assert open_matrix(tmp_path / "pool", second=["b"]).vectors[:, 0].tolist() == [2, 2]
