"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

LOG_INTERVAL_SECONDS = 30
SPEED_WINDOW_SECONDS = 300

# Markup is off because file and class names pass through here.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(text: str, style: str | None = None) -> None:
    console.print(text, style=style)


@contextmanager
def progress_bar(label: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each unit of work."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=SPEED_WINDOW_SECONDS,
        disable=not console.is_terminal,
    )
    task_id = bar.add_task(label, total=total, completed=done)
    task = bar.tasks[0]
    last_line = time.monotonic()

    def advance() -> None:
        nonlocal last_line
        bar.advance(task_id)
        if bar.disable and time.monotonic() - last_line > LOG_INTERVAL_SECONDS:
            last_line = time.monotonic()
            left = timedelta(seconds=task.time_remaining or 0)
            say(f"{label} {task.completed:.0f}/{total}, {left} left")

    with bar:
        yield advance


def tracked[T](values: Iterable[T], label: str, total: int) -> Iterator[T]:
    with progress_bar(label, total) as advance:
        for value in values:
            yield value
            advance()
