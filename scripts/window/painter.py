"""Drawing the whole window."""

import cv2
import numpy as np

from sketchtrack.cli.window.controls import Controls
from sketchtrack.cli.window.debug_overlay import draw_legend, draw_samples
from sketchtrack.cli.window.keys import GESTURES
from sketchtrack.cli.window.layout import WindowLayout
from sketchtrack.cli.window.text import ACCENT, BACKGROUND, FAINT, FOREGROUND, RAISED, fill, text_width, write
from sketchtrack.cli.window.timeline import STATE_COLOURS, draw_timeline
from sketchtrack.frames import level_range
from sketchtrack.sequences.drawing.colours import BLACK, WHITE
from sketchtrack.sequences.drawing.overlay import draw_box, draw_targets, draw_truth, viewable
from sketchtrack.sequences.drawing.tags import draw_label
from sketchtrack.sequences.edits.track import State

_LINE = 24
_HELP_COLUMN = 390
_STATE_NAMES = {
    State.SURE: "tracked",
    State.PENDING: "to track",
    State.DOUBTFUL: "doubtful",
    State.LOST: "lost",
    State.KEYFRAME: "keyframe",
}


class Painter:
    def __init__(self, controls: Controls) -> None:
        self._controls, self._session = controls, controls.session
        self._levels = level_range(self._session.frame.image)

    def paint(self) -> np.ndarray:
        layout, session = self._controls.layout, self._session
        canvas = np.empty((layout.size[1], layout.size[0], 3), np.uint8)
        fill(canvas, 0, 0, *layout.size, BACKGROUND)
        inspections = session.inspect() if self._controls.shows_method else {}
        picture = viewable(_resized(session.frame.image[layout.view.slices], layout.picture[2:]), self._levels)
        if inspections:
            draw_samples(picture, inspections, layout.view[:2], layout.scale)
        self._draw_boxes(picture, layout)
        canvas[layout.picture.slices] = picture
        if self._controls.shows_help:
            _draw_help(canvas[layout.stage.slices], layout)
        elif self._controls.shows_method:
            draw_legend(canvas[layout.stage.slices], inspections, session.selected)
        if session.store:
            draw_timeline(
                canvas, layout.timeline, session.store.now, session.length, session.frame.number, session.selected
            )
        self._draw_hint(canvas, layout)
        self._draw_status(canvas, layout)
        self._draw_buttons(canvas, layout)
        return canvas

    def _draw_boxes(self, picture: np.ndarray, layout: WindowLayout) -> None:
        session, scale = self._session, layout.scale
        for box in session.truths():
            draw_truth(picture, layout.in_view(box), scale)
        rows = session.rows
        trails = {
            row.id: [past._replace(box=layout.in_view(past.box)) for past in session.trail(row.id)] for row in rows
        }
        shown = [row._replace(box=layout.in_view(row.box)) for row in rows]
        draw_targets(picture, shown, trails, scale, session.selected, session.labels(), colours=session.colours())
        if dragged := self._controls.dragged:
            box = layout.in_view(dragged)
            draw_box(picture, box, BLACK, scale, 3)
            draw_box(picture, box, WHITE, scale, 2)
            name = "new target" if session.selected is None else f"#{session.selected}"
            if min(box.w, box.h) * scale > 4:
                draw_label(picture, f"{name} {box.w:.0f}x{box.h:.0f}", (round(box.x * scale), round(box.y * scale) - 2))

    def _draw_hint(self, canvas: np.ndarray, layout: WindowLayout) -> None:
        controls, middle = self._controls, layout.hint.height // 2
        if controls.typed:
            write(canvas, f"Enter goes to frame {controls.typed}", 8, middle, ACCENT)
        elif notice := self._session.notice:
            write(canvas, notice, 8, middle, ACCENT)
        elif layout.timeline.holds(*controls.pointer):
            number = layout.frame_at(controls.pointer[0], self._session.length)
            _draw_state_names(canvas, max(230, write(canvas, f"Click to go to frame {number}.", 8, middle)), middle)
        elif button := controls.pointed_button:
            write(canvas, f"{button.shown}: {button.meaning}", 8, middle)
        else:
            write(canvas, self._session.hint, 8, middle)

    def _draw_status(self, canvas: np.ndarray, layout: WindowLayout) -> None:
        left, fields = 8, self._session.status()
        if self._controls.zoom > 1:
            fields.insert(1, f"zoom {self._controls.zoom}x")
        for index, text in enumerate(fields):
            write(canvas, text, left, layout.status.top + layout.status.height // 2, FAINT if index else ACCENT)
            # Room for the widest digits, or the line would shake as they change.
            left += max(56, text_width("".join("0" if letter.isdigit() else letter for letter in text))) + 20

    def _draw_buttons(self, canvas: np.ndarray, layout: WindowLayout) -> None:
        controls = self._controls
        lit = {"method": controls.shows_method, "help": controls.shows_help}
        for key, area in layout.buttons.items():
            fill(canvas, *area, (104, 94, 86) if lit.get(key.action) or key == controls.pointed_button else RAISED)
            middle = area.top + area.height // 2
            caption = "Play" if key.action == "pause" and self._session.paused else key.button
            write(canvas, caption, write(canvas, key.shown, area.left + 8, middle, ACCENT) + 6, middle)


def _resized(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Halving first keeps fine detail from shimmering, at a fraction of the cost of INTER_AREA at any other ratio."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)


def _draw_state_names(canvas: np.ndarray, left: int, middle: int) -> None:
    for state, name in _STATE_NAMES.items():
        fill(canvas, left, middle - 6, 12, 12, STATE_COLOURS[state])
        left = write(canvas, name, left + 18, middle, FAINT) + 20


def _draw_help(stage: np.ndarray, layout: WindowLayout) -> None:
    entries = [*GESTURES, *((key.shown, key.meaning) for key in layout.keys)]
    columns = 2 if len(entries) > 12 else 1
    lines = -(-len(entries) // columns)
    pitch = min(_LINE, len(stage) // (lines + 2))
    width, height = columns * _HELP_COLUMN + 20, (lines + 1 + bool(layout.timeline.height)) * pitch
    left, top = max(0, (stage.shape[1] - width) // 2), (len(stage) - height) // 2
    stage //= 2
    fill(stage, left, top, width, height, BACKGROUND)
    for index, (shown, meaning) in enumerate(entries):
        x, y = left + 20 + index // lines * _HELP_COLUMN, top + (index % lines + 1) * pitch
        write(stage, shown, x, y, ACCENT)
        write(stage, meaning, x + 84, y, FOREGROUND)
    if layout.timeline.height:
        write(stage, "Timeline", left + 20, top + (lines + 1) * pitch, ACCENT)
        _draw_state_names(stage, left + 104, top + (lines + 1) * pitch)
