import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def show_progress_bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as progress:
        task = progress.add_task(description, total=total)
        yield lambda done: progress.update(task, completed=done)
