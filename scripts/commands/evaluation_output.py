"""What the evaluation commands show on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from sketchtrack.cli.console import progress_bar, say
from sketchtrack.eval.running.runner import Progress
from sketchtrack.eval.scoring.scores import Results, Summary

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


def print_summaries(results: Results) -> None:
    for protocol in results.protocols:
        summaries = [summary for summary in results.summaries if summary.protocol == protocol]
        columns = {
            "tracker": [_name(summary) for summary in summaries],
            "seq.": [str(summary.sequences) for summary in summaries],
            "success AUC": [summary.success_auc.text() for summary in summaries],
            "precision at 20 px": [summary.precision_20px.text() for summary in summaries],
            f"AUC gain over {summaries[0].reference}": [s.auc_gain.text("+") if s.auc_gain else "" for s in summaries],
            "fps": [f"{summary.fps:.0f}" if summary.fps else "" for summary in summaries],
            "failed runs": [str(summary.failed_runs or "") for summary in summaries],
        }
        columns = {head: cells for head, cells in columns.items() if any(cells)}
        print_table(protocol, list(columns), [list(row) for row in zip(*columns.values(), strict=True)])
    print("Brackets: 95% bootstrap intervals over sequences. Gains are paired, on the sequences that both have.")
    print(" ".join(results.rules.describe(results.protocols)), flush=True)


def finish(results: Results, written: str) -> None:
    """Say where the report is, and exit with status 1 if any run failed."""
    say(f"Wrote {written}" + f" (reused {results.reused_runs} stored runs)" * (results.reused_runs > 0))
    if failures := results.failures:
        for failure in failures[:_FAILURES_SHOWN]:
            say(f"failed: {failure}")
        say(f"error: {len(failures)} of the runs failed; their frames are scored as misses. Run again to retry them.")
        raise typer.Exit(1)


def _name(summary: Summary) -> str:
    return summary.tracker + " (published)" * (summary.origin == "published")
