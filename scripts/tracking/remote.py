"""Carrying out another process's commands between frames, and answering each."""

import heapq
import json
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, TextIO

import numpy as np

from sketchtrack.box import Box, checked_box
from sketchtrack.cli.tracking.messages import Command, LineReader, parse_command
from sketchtrack.protocols import MultiTracker
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.detections import apart_from
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.targets import Targets, fits

_KEPT_FRAMES = 150
_KEPT_BYTES = 192 * 2**20
_DETECTIONS_WAITING = 3  # a frame takes one set, so past this many the oldest give way
_POLL_SECONDS = 0.2


class RemoteControl:
    """Stands between the frame loop and the tracker. It keeps the latest frames, for boxes that come late.

    Args:
        lines: Where commands come from.
        answers: Where their answers go, as JSON Lines.
        targets: The tracker.
        spare_tracker: Makes a tracker of the same kind, to catch up with.
        labelled: Called with a new target's id and label.
    """

    def __init__(
        self,
        lines: LineReader,
        answers: TextIO,
        targets: Targets,
        spare_tracker: Callable[[], MultiTracker],
        labelled: Callable[[int, str], None],
    ) -> None:
        self._lines, self._answers, self._targets = lines, answers, targets
        self._spare_tracker, self._labelled = spare_tracker, labelled
        self._kept: deque[Frame] = deque()
        self._waiting: list[tuple[int, int, Command]] = []  # a heap, by the frame that each is for and then its line
        self._due: list[Command] = []
        self._detections: deque[Command] = deque()
        self._forgotten = -1  # the latest frame that is no longer kept

    @property
    def is_open(self) -> bool:
        """Whether a command is waiting, or may still come."""
        return self._lines.is_open or bool(self._waiting or self._detections)

    def wait_for_command(self) -> None:
        """Return at the first sound command, or when there can be none. Bad lines are answered meanwhile."""
        while self._lines.is_open and not self._waiting:
            self._receive(0, _POLL_SECONDS)

    def update(self, frame: Frame, detections: np.ndarray | None, given: list[Box]) -> dict[int, TrackRow]:
        """Track one frame, with the detections that are due.

        Args:
            frame: The next one.
            detections: A file's, which go before those of commands.
            given: Starting boxes that are about to be placed on this frame.
        """
        self._keep(frame)
        self._receive(frame.number)
        while self._waiting and self._waiting[0][0] <= frame.number:
            command = heapq.heappop(self._waiting)[2]
            command = command._replace(frame=frame.number) if command.frame is None else command
            (self._detections if command.kind == "detections" else self._due).append(command)
        while len(self._detections) > _DETECTIONS_WAITING:
            self._answer(self._detections.popleft().line, "error", error="newer detections took the place of these")
        given = given + [command.box for command in self._due if command.box]
        if detections is None and self._detections:
            command = self._detections.popleft()
            try:
                seen_on = next(self._frames_from(command))
                found = apart_from(command.detections, given)
                rows = self._targets.update(frame, found, None if seen_on is frame else seen_on.time)
            except ValueError as fault:
                self._answer(command.line, "error", error=str(fault))
            else:
                self._answer(command.line, command.kind, at=frame.number)
                return rows
        return self._targets.update(frame, apart_from(detections, given))

    def apply(self, frame: Frame, rows: dict[int, TrackRow]) -> None:
        """Add, correct and remove targets on the frame just tracked, and change its rows to match."""
        for command in self._due:
            try:
                target = self._carry_out(command, frame, rows)
            except ValueError as fault:
                self._answer(command.line, "error", error=str(fault))
            else:
                self._answer(command.line, command.kind, id=target, at=frame.number)
        self._due.clear()

    def finish(self) -> None:
        """Answer the commands that the run did not reach."""
        self._receive(0)
        for command in chain(self._detections, (command for _, _, command in sorted(self._waiting))):
            self._answer(command.line, "error", error="the run ended first")

    def _receive(self, now: int, wait: float = 0.0) -> None:
        for line, text in self._lines.take(wait):
            try:
                command = parse_command(line, text)
            except ValueError as fault:
                self._answer(line, "error", error=str(fault))
            else:
                heapq.heappush(self._waiting, (max(now, command.frame or 0), line, command))

    def _keep(self, frame: Frame) -> None:
        self._kept.append(frame)
        while len(self._kept) > min(_KEPT_FRAMES, max(2, _KEPT_BYTES // frame.image.nbytes)):
            self._forgotten = self._kept.popleft().number

    def _frames_from(self, command: Command) -> Iterator[Frame]:
        """From the frame that a command was seen on, or the next if that was dropped, to the present one."""
        seen_on = command.frame or 0
        if seen_on <= self._forgotten:
            raise ValueError(f"frame {seen_on} is too long ago; the oldest that is kept is {self._kept[0].number}")
        return (frame for frame in self._kept if frame.number >= seen_on)

    def _carry_out(self, command: Command, frame: Frame, rows: dict[int, TrackRow]) -> int | None:
        if command.target is not None and command.target not in self._targets.ids:
            raise ValueError(f"there is no target {command.target}")
        if command.box is None:
            assert command.target is not None
            self._targets.remove(command.target)
            del rows[command.target]
            return command.target
        height, width = frame.image.shape[:2]
        seen_on, *since = self._frames_from(command)
        sighting = row = TrackRow.given(seen_on.number, seen_on.time, 0, checked_box(command.box, width, height))
        if since:
            spare = Targets(self._spare_tracker())
            spare.update(seen_on)
            spare.place(0, seen_on.image, row.box)
            for later in since:
                row = spare.update(later)[0]
                if not row.lost and fits(row.box, width, height):
                    sighting, seen_on = row, later
        # A target that has been lost meanwhile is learned where it was last seen, not from what hides it.
        target = self._targets.place(command.target, seen_on.image, sighting.box)
        rows[target] = row._replace(id=target).moving_as(rows.get(target))
        if command.label:
            self._labelled(target, command.label)
        return target

    def _answer(self, line: int, kind: str, **rest: Any) -> None:
        print(json.dumps({"answer": kind, "line": line, **rest}), file=self._answers, flush=True)
