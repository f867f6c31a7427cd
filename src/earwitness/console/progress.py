"""Progress on stderr: bars on a terminal, and occasional lines in a log. Both say how long is left."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from earwitness.core.progress import Progress
from earwitness.pipeline.dry_run import duration_in_words
from earwitness.render.wording import printable

LOG_EVERY_S = 15.0


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Give a callback that shows progress until the block ends."""
    if not sys.stderr.isatty():
        yield _log_lines()
        return

    from rich import progress as bars
    from rich.console import Console

    display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}

    def update(label: str, done: int, total: int) -> None:
        if label not in tasks:
            display.start()
            tasks[label] = display.add_task(printable(label), total=total, completed=done)
        display.update(tasks[label], completed=done, total=total)

    try:
        yield update
    finally:
        if tasks:
            display.stop()


def _log_lines() -> Progress:
    shown_at: dict[str, float] = {}
    starts: dict[str, tuple[float, int]] = {}

    def update(label: str, done: int, total: int) -> None:
        now = time.monotonic()
        # A task's first count includes what the cache had, which says nothing of its pace.
        started_at, done_at_start = starts.setdefault(label, (now, done))
        if done == total:
            del starts[label]
        elif label in shown_at and now - shown_at[label] < LOG_EVERY_S:
            return
        shown_at[label] = now
        line = f"{printable(label)}: {done}/{total}"
        if done_at_start < done < total:
            line += f", {duration_in_words((now - started_at) * (total - done) / (done - done_at_start))} left"
        print(line, file=sys.stderr, flush=True)

    return update
