"""What the evaluation commands show on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from sketchtrack.cli.console import progress_bar, say
from sketchtrack.eval.report.printout import Printout, summary_printouts
from sketchtrack.eval.running.runner import Progress
from sketchtrack.eval.scoring.summaries import Results

_FAILURES_SHOWN = 20


@contextmanager
def stage_bar() -> Iterator[Progress]:
    with progress_bar() as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


def print_table(title: str, heads: list[str], rows: list[list[str]]) -> None:
    """To standard output, at whatever width it needs: a cut number is worse than a long line."""
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, head in enumerate(heads):
        table.add_column(head, justify="right" if index else "left", no_wrap=True)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False, width=1000).print(table)


def show(*printouts: Printout) -> None:
    for printout in printouts:
        if printout.rows:
            print_table(printout.title, printout.heads, printout.rows)
        for note in printout.notes:
            print(note, flush=True)


def print_summaries(results: Results) -> None:
    show(*summary_printouts(results))


def finish(results: Results, written: str) -> None:
    """Say where the report is, and exit with status 1 if any run failed."""
    say(f"Wrote {written}" + f" (reused {results.reused_runs} stored runs)" * (results.reused_runs > 0))
    if failures := results.failures:
        for failure in failures[:_FAILURES_SHOWN]:
            say(f"failed: {failure}")
        say(f"error: {len(failures)} of the runs failed; their frames are scored as misses. Run again to retry them.")
        raise typer.Exit(1)
