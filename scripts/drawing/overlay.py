"""The overlay under its former path, for modules that have not moved to `sketchtrack.sequences.drawing` yet."""

from collections.abc import Iterable

import numpy as np

from sketchtrack.sequences.drawing.overlay import *  # noqa: F403
from sketchtrack.sequences.drawing.overlay import draw_targets
from sketchtrack.sequences.drawing.tags import BLACK, WHITE, Colour, draw_label  # noqa: F401
from sketchtrack.sequences.tracks.rows import TrackRow


def draw_target(
    canvas: np.ndarray, row: TrackRow, trail: Iterable[TrackRow] = (), scale: float = 1.0, selected: bool = False
) -> None:
    draw_targets(canvas, [row], {row.id: trail}, scale, row.id if selected else None)
