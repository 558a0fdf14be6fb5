"""The timeline: a lane a target, with its doubtful and lost spans and its keyframes."""

import numpy as np

from sketchtrack.cli.window.layout import Area
from sketchtrack.cli.window.text import FAINT, FOREGROUND, RAISED, fill, write
from sketchtrack.sequences.drawing.colours import LOST, WHITE, colour_of, target_hex
from sketchtrack.sequences.edits.store import Snapshot
from sketchtrack.sequences.edits.track import State

STATE_COLOURS = {
    State.ABSENT: RAISED,
    State.PENDING: (150, 115, 90),
    State.SURE: (105, 150, 70),
    State.DOUBTFUL: (30, 190, 255),
    State.LOST: LOST,
    State.KEYFRAME: WHITE,
}
_PALETTE = np.array([STATE_COLOURS[state] for state in State], np.uint8)
_MOST_LANES = 3


def draw_timeline(canvas: np.ndarray, area: Area, now: Snapshot, length: int, frame: int, selected: int | None) -> None:
    targets = list(now.tracks)
    lanes = {f"#{target}": [target] for target in targets} or {"": []}
    if len(lanes) > _MOST_LANES:
        lanes = {"all": targets} | ({f"#{selected}": [selected]} if selected in targets else {})
    pitch = min(20, (area.height - 4) // len(lanes))
    top = area.top + (area.height + 2 - pitch * len(lanes)) // 2
    firsts = ((np.arange(area.width) + 0.5) * length / area.width).astype(int)  # as WindowLayout.frame_at
    firsts[0] = 0
    for name, members in lanes.items():
        # The worst state among a pixel's frames shows, so that no short span is hidden.
        states = np.zeros(area.width, np.uint8)
        for target in members:
            np.maximum(states, np.maximum.reduceat(now.tracks[target].states(range(length))[0], firsts), out=states)
        canvas[top : top + pitch - 2, area.slices[1]] = _PALETTE[states]
        colour = colour_of(now.tracks[members[0]].colour or target_hex(members[0])) if name.startswith("#") else FAINT
        write(canvas, name, 6, top + pitch // 2 - 1, colour)
        top += pitch
    x = area.left + int((frame + 0.5) * area.width / length)
    fill(canvas, x - 1, area.top + 2, 2, area.height - 2, FOREGROUND)
    fill(canvas, x - 4, area.top + 1, 8, 4, FOREGROUND)
