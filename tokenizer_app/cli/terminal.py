"""Results go to standard output; notes, warnings and progress go to standard error."""

import json
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from tokenizer_app.escaping import visible
from tokenizer_core.base.progress import Progress, Stage

_UNLIMITED_WIDTH = 1_000_000
_NARROWEST_LABELS = 18


def print_line(text: str) -> None:
    sys.stdout.write(visible(text) + "\n")


def note(text: str) -> None:
    sys.stderr.write(visible(text) + "\n")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


def json_line(value: Any) -> str:
    """JSON that keeps Chinese readable, but escapes what some readers take for a line break."""
    line = json.dumps(value, ensure_ascii=False)
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line


def print_json(value: Any) -> None:
    sys.stdout.write(json_line(value) + "\n")


def print_paragraph(text: str) -> None:
    """Like `print_line`, but a terminal's lines break between words."""
    from rich.console import Console
    from rich.text import Text

    Console().print(Text(visible(text)), soft_wrap=not sys.stdout.isatty())


def print_table(rows: Sequence[Sequence[str]], labels: int = 1, padding: int = 1) -> None:
    """The first row has the headings, and the first `labels` columns name a row.

    In a pipe, each row is one line. In a terminal, headings and long labels wrap, and a table
    that is still too wide is split into several, each with the labels.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console, JustifyMethod
    from rich.table import Table
    from rich.text import Text

    in_terminal = sys.stdout.isatty()
    console = Console(width=None if in_terminal else _UNLIMITED_WIDTH)
    rows = [[visible(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, padding))
    for index, (heading, *cells) in enumerate(zip(*rows, strict=True)):
        width = max(map(cell_len, [*heading.split(), *cells])) if in_terminal else None
        side: JustifyMethod = "right" if index else "left"
        table.add_column(Text(heading), justify=side, overflow="fold", max_width=width)
    for row in rows[1:]:
        table.add_row(*map(Text, row))

    needed = console.measure(table, options=console.options.update_width(_UNLIMITED_WIDTH)).maximum
    excess = needed - console.width
    middle = (labels + len(table.columns)) // 2
    first = table.columns[0]
    if excess > 0 and first.max_width and first.max_width - excess >= _NARROWEST_LABELS:
        first.max_width -= excess
        console.print(table)
    elif excess <= 0 or middle == labels:
        console.print(table)
    else:
        print_table([row[:middle] for row in rows], labels, padding)
        print_table([[*row[:labels], *row[middle:]] for row in rows], labels, padding)


@contextmanager
def progress_bars(in_lines: bool = False) -> Iterator[Progress]:
    """Show progress on a terminal. A log or a pipe gets only a note when kernels are compiled.

    With `in_lines`, for work that takes minutes, a log also gets a line for each tenth of a stage.
    """
    if not sys.stderr.isatty():
        note_once = cache(note)

        def log(step: str, stage: Stage, fraction: float | None = None) -> None:
            if stage is Stage.COMPILING:
                note_once("Compiling the kernels. This happens once.")
            elif in_lines and fraction is not None:
                note_once(f"{step}: {stage.value} {int(10 * fraction) / 10:.0%}")

        yield log
        return
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[stage]}"),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
    )
    bar_of = cache(lambda step: bars.add_task(visible(step), total=1, stage=""))
    lock = threading.Lock()  # Kinds train side by side, and report from their own threads.

    def show(step: str, stage: Stage, fraction: float | None = None) -> None:
        with lock:
            bars.update(bar_of(step), completed=stage.overall(fraction), stage=stage.value)

    with bars:
        yield show
