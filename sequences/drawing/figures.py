"""What all figures of tracks share: their type, their colours, long lines, and saving."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from sketchtrack.sequences.drawing.fonts import USUAL_FAMILY, families_for, without_glyph_warnings
from sketchtrack.sequences.drawing.tags import printable

# Okabe and Ito's colours, which readers with colour blindness tell apart, and three of Tol's.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933", "#882255", "#000000")

_STYLE: dict[Any, Any] = {
    "font.family": USUAL_FAMILY,
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "text.parse_math": False,  # labels and file names stay text
    "text.usetex": False,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
}
_MOST_CHARACTERS = 40
_POINTS_A_PIECE = 2000  # a longer, tangled line takes hundreds of megabytes to draw
_MOST_VECTOR_POINTS = 20_000  # a longer path is stored as pixels
_style_lock = threading.RLock()  # matplotlib's settings are global, and a server draws on several threads


@contextmanager
def figure_style() -> Iterator[None]:
    """Make and save figures inside this block."""
    with _style_lock, matplotlib.rc_context(_STYLE):
        yield


def save_figure(figure: Figure, path: Path, dpi: int) -> None:
    """Write a figure in the format that the path's suffix names."""
    with figure_style(), without_glyph_warnings():
        for text in figure.findobj(Text):
            text.set_fontfamily(families_for(text.get_text()))
        figure.savefig(path, dpi=dpi)


def caption(text: str) -> str:
    """A person's text, on one line of a length that a figure has room for."""
    text = "".join(map(printable, text))
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"


def outline_indices(values: np.ndarray, most: int) -> np.ndarray:
    """Indices of about `most` values that draw the same line: each stretch's least, greatest and first missing."""
    stretch = 2 * len(values) // most
    if stretch < 3:
        return np.arange(len(values))
    whole = len(values) // stretch * stretch
    table = values[:whole].reshape(-1, stretch)
    missing = np.isnan(table)
    picks = np.where(missing, np.inf, table).argmin(1), np.where(missing, -np.inf, table).argmax(1), missing.argmax(1)
    firsts = np.arange(0, whole, stretch)
    wanted = firsts + picks[0], firsts + picks[1], (firsts + picks[2])[missing.any(1)]
    return np.unique(np.r_[0, *wanted, whole : len(values), len(values) - 1])


def draw_path(axes: Axes, points: np.ndarray, cell: float, **style: Any) -> None:
    """A line through (n, 2) points, broken at NaN. Steps within one square of side `cell` are not drawn."""
    cells = np.nan_to_num(np.floor(points / cell), nan=np.inf)
    moved = (cells[1:] != cells[:-1]).any(1)
    points = points[np.r_[True, moved] | np.r_[np.isnan(points[1:, 0]) & moved, True]]
    for first in range(0, len(points), _POINTS_A_PIECE):
        axes.plot(*points[first : first + _POINTS_A_PIECE + 1].T, rasterized=len(points) > _MOST_VECTOR_POINTS, **style)
