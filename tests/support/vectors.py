import numpy as np

from callbox.learning.embedders.stream import Source, embed_sources


def embed_audio(audio, embedder, grid, windows=slice(None)):
    source = Source(audio, range(grid.count_windows(audio.info.duration_s))[windows])
    batches = [vectors for _, vectors in embed_sources([source], embedder, grid)]
    if source.error:
        raise source.error
    return np.concatenate(batches)
