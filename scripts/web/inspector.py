"""The method at work on any frame of a recording."""

import threading
from typing import Any

from sketchtrack.box import overlap
from sketchtrack.cli.web.pictures import described
from sketchtrack.sequences.edits.online_tracker import OnlineTracker
from sketchtrack.sequences.edits.project import Project

_LEAD_FRAMES = 12  # tracked before the frame, so that the sketches hold more than the keyframes
_SAME_BOX = 0.5  # the overlap with the stored box, under which the tracker is started again


class Inspector:
    """Samples are not stored, so a tracker of its own runs up to the frame. Stepping on costs one update."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._tracker = OnlineTracker(project.choice)
        self._frame, self._edition, self._has_drifted = -1, -1, False
        self._lock = threading.Lock()

    def at(self, number: int) -> list[dict[str, Any]]:
        with self._lock:
            now, frames = self._project.store.now, self._project.frames
            rows = {row.id: row for row in now.on(number) if number not in now.tracks[row.id].pending}
            follows_on = 0 <= number - self._frame <= _LEAD_FRAMES and now.edition == self._edition
            if not follows_on or self._has_drifted or self._tracker.ids != rows.keys():
                self._tracker, self._frame = OnlineTracker(self._project.choice), max(0, number - _LEAD_FRAMES) - 1
            self._edition, self._has_drifted = now.edition, True
            for frame in filter(None, map(frames.at, range(self._frame + 1, number + 1))):
                own = self._tracker.track(frame).values()
                seen = [row for row in now.on(frame.number) if row.id in rows and not row.lost]
                self._tracker.learn(
                    [now.tracks[row.id] for row in seen if row.id not in self._tracker.ids], frames, frame.number
                )
                self._has_drifted = frame.number == number and any(
                    not rows[row.id].lost and overlap(row.box, rows[row.id].box) < _SAME_BOX for row in own
                )
            self._frame = number
            return described(self._tracker.inspect())
