"""JSON on standard output, and progress bars on standard error."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path


def print_json(value: object) -> None:
    """Paths become strings, and dataclasses and records objects. Unlike pydantic's, it takes any name of a file."""
    print(json.dumps(value, default=lambda part: str(part) if isinstance(part, Path) else vars(part)))


@contextmanager
def progress_bar(activity: str, total: int | None, *, shown: bool = True) -> Iterator[Callable[[], None]]:
    """Yields the function that moves it on by one. Only a terminal shows it."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, disable=not (shown and console.is_terminal)) as bar:
        task = bar.add_task(activity, total=total)
        yield lambda: bar.advance(task)


@contextmanager
def logged_progress(activity: str, total: int) -> Iterator[Callable[[], None]]:
    """For work that may take hours: the bar, or in a log a line for each tenth."""
    if sys.stderr.isatty():
        with progress_bar(activity, total) as advance:
            yield advance
        return
    done = count(1)

    def log() -> None:
        if (steps := next(done)) * 10 % total < 10 <= total:
            print(f"{activity}: {steps} of {total}", file=sys.stderr)

    yield log
