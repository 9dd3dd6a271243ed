"""Run the H1 to H4 study on two mixed sets: one as imbalanced as AnuraSet, and one as sparse as the paper's own mix.

    python -m benchmarks.study [options of `callbox study`]

The report goes to .cache/active-learning/study.html.
"""

import sys

from benchmarks import datasets
from callbox.cli.main import app
from callbox.learning.simulation.dataset import save_dataset


def main() -> None:
    paths = [datasets.CACHE_DIRECTORY / f"{name}.npz" for name in ("imbalanced", "sparse")]
    for path in paths:
        save_dataset(datasets.load_dataset(path.stem), path)
    app(["study", *map(str, paths), "--output", str(datasets.CACHE_DIRECTORY / "study.html"), *sys.argv[1:]])


if __name__ == "__main__":
    main()
