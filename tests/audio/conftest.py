from contextlib import ExitStack
from itertools import count

import pytest
import soundfile

from callbox.audio.io.reader import open_file


@pytest.fixture
def make_audio(tmp_path):
    """Open samples as a recording, through the real reader."""
    numbers = count()
    with ExitStack() as stack:

        def open_samples(samples, rate, subtype="FLOAT"):
            path = tmp_path / f"{next(numbers)}.wav"
            soundfile.write(path, samples, rate, subtype)
            return stack.enter_context(open_file(path))

        yield open_samples
