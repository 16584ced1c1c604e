"""A progress bar for long work, on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Say = Callable[[str], object]
"""Receives a verb's account of its work, a paragraph at a time; the command passes `print`."""


def silent(text: str) -> None:
    pass


@contextmanager
def progress(title: str, total: int | None) -> Iterator[Callable[..., None]]:
    """Yields the function that reports how many more steps are done and, optionally, how many more are due."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done, due=0: None
        return
    from rich import console, progress

    columns = (
        progress.SpinnerColumn(),
        *progress.Progress.get_default_columns(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done, due=0: bar.update(
            task, advance=done, total=(bar.tasks[0].total or 0) + due if due else None
        )
