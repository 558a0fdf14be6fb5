"""Tables of text, which the commands print."""

import math
from typing import NamedTuple

from sketchtrack.eval.report.columns import summary_columns
from sketchtrack.eval.scoring.summaries import Results, remarks


class Printout(NamedTuple):
    title: str
    heads: list[str]
    rows: list[list[str]]
    notes: tuple[str, ...] = ()  # lines under it

    @classmethod
    def of(cls, title: str, rows: list[dict[str, str]], *notes: str) -> "Printout":
        """From rows whose cells are named by their heads."""
        heads = list(dict.fromkeys(head for row in rows for head in row))
        return cls(title, heads, [[row.get(head, "") for head in heads] for row in rows], notes)


def decimals(value: float | None, places: int = 3) -> str:
    """Empty for None and NaN."""
    return "" if value is None or math.isnan(value) else f"{value:.{places}f}"


def summary_printouts(results: Results) -> list[Printout]:
    printouts = []
    for protocol in results.protocols:
        summaries = [summary for summary in results.summaries if summary.protocol == protocol]
        rows = [{"tracker": s.tracker + " (published)" * (s.origin == "published")} for s in summaries]
        for column in summary_columns(summaries):
            for row, cell in zip(rows, column.cells, strict=True):
                row[column.head] = f"{cell.text} {cell.interval}".strip() if cell else ""
        printouts.append(Printout.of(protocol, rows))
    if "MOT" in results.protocols:
        printouts.insert(0, _by_sequence(results))
    legend = "Brackets: 95% bootstrap intervals over sequences. Gains are paired, on the sequences that both have."
    seeds = f"AUC over seeds has Student's 95% interval over {results.seeds} seeds."
    notes = (
        [legend] * any(summary.success_auc.low is not None for summary in results.summaries)
        + [seeds] * (results.seeds > 1)
        + [" ".join(remarks(results))]
    )
    return [*printouts, Printout.of("", [], *notes)]


def _by_sequence(results: Results) -> Printout:
    names = {"held": "held", "hota": "HOTA", "idf1": "IDF1", "mota": "MOTA"}
    rows = [
        {"tracker": score.tracker, "sequence": score.sequence}
        | {head: decimals(score.measures.get(name)) for name, head in names.items()}
        | {"switches": decimals(score.measures.get("id_switches"), 0)}
        | {"ms a frame": decimals(score.fps and 1000 / score.fps, 1)}
        for score in results.scores
    ]
    return Printout.of("Several targets", rows)
