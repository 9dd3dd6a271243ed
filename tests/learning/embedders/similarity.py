import numpy as np


def compute_cosines(first, second):
    first, second = np.asarray(first, float), np.asarray(second, float)
    return (first * second).sum(axis=-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)
