"""The timeline: a lane a target, with its doubtful and lost spans and its keyframes."""

import numpy as np

from sketchtrack.cli.drawing.overlay import LOST, WHITE, target_colour
from sketchtrack.cli.window.layout import Area
from sketchtrack.cli.window.lettering import FAINT, INK, RAISED, fill, write
from sketchtrack.cli.window.sheet import Sheet, State

STATE_COLOURS = {
    State.EMPTY: RAISED,
    State.SURE: (105, 150, 70),
    State.DOUBTFUL: (30, 190, 255),
    State.LOST: LOST,
    State.KEYFRAME: WHITE,
}
_PALETTE = np.array([STATE_COLOURS[state] for state in State], np.uint8)
_MOST_LANES = 3


def draw_timeline(canvas: np.ndarray, area: Area, sheet: Sheet, length: int, frame: int, selected: int | None) -> None:
    targets = [target for target, track in sorted(sheet.tracks.items()) if track.rows]
    lanes = {f"#{target}": [target] for target in targets} or {"": []}
    if len(lanes) > _MOST_LANES:
        lanes = {"all": targets} | ({} if selected is None else {f"#{selected}": [selected]})
    pitch = min(20, (area.height - 4) // len(lanes))
    top = area.top + (area.height + 2 - pitch * len(lanes)) // 2
    firsts = ((np.arange(area.width) + 0.5) * length / area.width).astype(int)  # as Layout.frame_at
    firsts[0] = 0
    for name, members in lanes.items():
        # The worst state among a pixel's frames shows, so that no short span is hidden.
        states = np.maximum.reduceat(sheet.states(members, length), firsts)
        canvas[top : top + pitch - 2, area.slices[1]] = _PALETTE[states]
        write(canvas, name, 6, top + pitch // 2 - 1, target_colour(members[0]) if name.startswith("#") else FAINT)
        top += pitch
    x = area.left + int((frame + 0.5) * area.width / length)
    fill(canvas, x - 1, area.top + 2, 2, area.height - 2, INK)
    fill(canvas, x - 4, area.top + 1, 8, 4, INK)
