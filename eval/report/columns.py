"""The table of summaries that the terminal, the page and the LaTeX file all show."""

from typing import NamedTuple

from sketchtrack.eval.scoring.summaries import Mean, Summary

MEASURE_NAMES = {
    "norm_precision": "norm. precision",
    "ao": "AO",
    "sr50": "SR 0.5",
    "f_score": "F-score",
    "held": "held",
    "hota": "HOTA",
    "idf1": "IDF1",
    "mota": "MOTA",
}


class TableCell(NamedTuple):
    """One cell."""

    value: float
    text: str
    interval: str = ""


class Column(NamedTuple):
    head: str
    cells: list[TableCell | None]
    is_score: bool = False  # whether more is better


def cell_of(mean: Mean | None, sign: str = "", with_interval: bool = True) -> TableCell | None:
    if mean is None:
        return None
    text, _, interval = mean.text(sign).partition(" ")
    return TableCell(mean.value, text, interval * with_interval)


def summary_columns(summaries: list[Summary]) -> list[Column]:
    """For the summaries of one protocol. Empty columns are left out, and summary.csv has the other intervals."""

    def counts(values: list[float | None]) -> list[TableCell | None]:
        return [None if value is None else TableCell(value, f"{value:.0f}") for value in values]

    switches = [summary.measures.get("id_switches") for summary in summaries]
    columns = [
        Column("seq.", counts([summary.sequences for summary in summaries])),
        Column("success AUC", [cell_of(summary.success_auc) for summary in summaries], True),
        Column("AUC over seeds", [cell_of(summary.auc_over_seeds) for summary in summaries]),
        Column("precision at 20 px", [cell_of(summary.precision_20px) for summary in summaries], True),
        *(
            Column(head, [cell_of(summary.measures.get(name), with_interval=False) for summary in summaries], True)
            for name, head in MEASURE_NAMES.items()
        ),
        Column("switches", counts([total.value if total else None for total in switches])),
        Column(f"AUC gain over {summaries[0].reference}", [cell_of(summary.auc_gain, "+") for summary in summaries]),
        Column("fps", counts([summary.fps for summary in summaries])),
        Column("failed runs", counts([summary.failed_runs or None for summary in summaries])),
    ]
    return [column for column in columns if any(column.cells)]
