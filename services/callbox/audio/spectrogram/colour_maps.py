"""The colour maps of spectrograms. All rise evenly in lightness, so colour-blind people can read them."""

from functools import cache
from typing import Literal

import numpy as np

ColourMap = Literal["magma", "inferno", "viridis", "cividis", "grey"]


@cache
def get_palette(name: ColourMap) -> bytes:
    """Return 256 RGB colours, from quiet to loud. `grey` is black on white, as in Raven."""
    from matplotlib import colormaps  # slow to import, and workers never need it

    return bytes(colormaps["gray_r" if name == "grey" else name](np.arange(256), bytes=True)[:, :3].tobytes())
