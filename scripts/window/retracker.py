"""Filling a sheet's empty frames, from wherever in the recording the user happens to be."""

from collections.abc import Iterator

from sketchtrack.cli.tracking.following import fits, last_sighting
from sketchtrack.cli.window.follower import Choice, Follower
from sketchtrack.cli.window.reel import Reel
from sketchtrack.cli.window.sheet import Sheet
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.sources.source import Frame, check_same_size
from sketchtrack.sequences.tracks.track_file import TrackRow


class Retracker:
    def __init__(self, sheet: Sheet, reel: Reel, choice: Choice) -> None:
        self._sheet, self._reel, self._choice = sheet, reel, choice
        self._follower = Follower(choice)
        self._at: int | None = None  # the frame that the follower saw last
        self._inspected: int | None = None

    def inspect(self, frame: int) -> dict[int, Inspection]:
        return self._follower.inspect() if frame == self._inspected else {}

    def forget(self) -> None:
        """The sheet has changed under the tracker, which must learn its targets from the sheet again."""
        self._at = self._inspected = None

    def note_box(self, frame: Frame, row: TrackRow) -> None:
        """Pass on a correction. A tracker that is on this frame keeps what it has learned."""
        if row.id in self._follower.ids:
            if self._at == frame.number:
                self._follower.place(row, frame.image)
            else:
                self._follower.remove(row.id)

    def extend(self, before: Frame, frame: Frame) -> bool:
        """Track onto `frame` the targets of the frame before that want it, and say whether there were any."""
        tracks = self._sheet.tracks
        wanted = {row.id for row in self._sheet.on(before.number) if tracks[row.id].wants(frame.number)}
        if not wanted:
            return False
        if self._at != before.number:
            self._follower = Follower(self._choice, several=len(wanted) > 1)
        self.forget()  # in case a step below fails
        for target in self._follower.ids - wanted:
            self._follower.remove(target)
        for row in sorted({row for target in wanted - self._follower.ids for row in self._anchors(target, before)}):
            if seen := before if row.frame == before.number else self._reel.at(row.frame):
                self._follower.place(row, seen.image)
        self._track(frame)
        self._at = frame.number
        return True

    def backwards(self, frame: Frame, row: TrackRow) -> Iterator[Frame]:
        """Track one target back to its previous keyframe or the first frame, replacing its rows."""
        follower = Follower(self._choice)
        follower.place(row, frame.image)
        self._follower = follower
        self.forget()
        self._sheet.begin_backwards(row)
        return self._back_from(frame, self._sheet.tracks[row.id].keyframe_until(frame.number - 1))

    def loose_ends(self, owed_only: bool = False) -> list[tuple[int, int]]:
        """Each frame from which a target has yet to be tracked, and the last frame that it needs."""
        final = self._reel.length - 1
        return sorted(
            (frame, goal)
            for track in self._sheet.tracks.values()
            for frame in track.loose_ends()
            if frame < (goal := min(track.owed, final) if owed_only else final)
        )

    def fill(self, owed_only: bool = False) -> Iterator[Frame]:
        """Track from every loose end, or only through the frames that corrections have cleared."""
        done = -1
        while ends := [(start, goal) for start, goal in self.loose_ends(owed_only) if start > done]:
            done, goal = ends[0]
            before = self._reel.at(done)
            while before and done < goal and (frame := self._reel.after(done)) and self.extend(before, frame):
                before, done = frame, frame.number
                yield frame
            done -= done > ends[0][0]  # where it got to may be a loose end with a further goal

    def _back_from(self, frame: Frame, keyframe: TrackRow | None) -> Iterator[Frame]:
        while (earlier := self._reel.before(frame.number)) and not (keyframe and earlier.number <= keyframe.frame):
            frame = earlier
            self._track(frame)
            yield frame

    def _track(self, frame: Frame) -> None:
        check_same_size(self._reel.source, frame)
        self._sheet.record(self._follower.update(frame))
        self._inspected = frame.number

    def _anchors(self, target: int, before: Frame) -> list[TrackRow]:
        """What a tracker relearns a target from: as a person last gave it, and as it was last seen."""
        track, size = self._sheet.tracks[target], (self._reel.source.width, self._reel.source.height)
        earlier = filter(None, map(track.rows.get, range(before.number, -1, -1)))
        seen = last_sighting(earlier, *size)
        if seen is None:
            raise ValueError(f"#{target} has not been seen up to frame {before.number}. Redraw or remove it.")
        given = track.keyframe_until(before.number)
        return [given, seen] if given and fits(given.box, *size) else [seen]
