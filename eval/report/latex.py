"""summary.tex: a table a protocol, to `\\input` in a paper that loads booktabs."""

from sketchtrack.eval.report.columns import Column, summary_columns
from sketchtrack.eval.scoring.summaries import Results, remarks

_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " ", "\r": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


def latex_tables(results: Results) -> str:
    lines = ["% Needs \\usepackage{booktabs}. Brackets hold 95% intervals; the best of each score is in bold."]
    lines += [f"% {remark}" for remark in remarks(results)]
    for protocol in results.protocols:
        summaries = [summary for summary in results.summaries if summary.protocol == protocol]
        columns = summary_columns(summaries)
        heads = [protocol, *(column.head.translate(_ESCAPES) for column in columns)]
        rows = [
            [summary.tracker.translate(_ESCAPES), *(_cell(column, index) for column in columns)]
            for index, summary in enumerate(summaries)
        ]
        head, *body = (" & ".join(row) + r" \\" for row in (heads, *rows))
        lines += ["", rf"\begin{{tabular}}{{l{'r' * len(columns)}}}", r"\toprule", head, r"\midrule", *body]
        lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _cell(column: Column, index: int) -> str:
    cell, filled = column.cells[index], [other for other in column.cells if other]
    if cell is None:
        return "--"
    is_best = column.is_score and len(filled) > 1 and cell.text == max(filled).text
    text = rf"$\mathbf{{{cell.text}}}$" if is_best else f"${cell.text}$"
    return rf"{text} {{\scriptsize ${cell.interval}$}}" if cell.interval else text
