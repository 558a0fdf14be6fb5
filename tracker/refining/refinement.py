"""All the looks at a recording's tracks, taken in order of frame. It can be stopped, stored and taken up again."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from sketchtrack.box import Box
from sketchtrack.frames import FrameFormat
from sketchtrack.offline.reading import Frames
from sketchtrack.options import check_integer
from sketchtrack.protocols import DOUBT, Estimate
from sketchtrack.refining.crops import FrameCropper
from sketchtrack.refining.looks import Look, Looking, MaskMemory, Networks, input_size, take_looks
from sketchtrack.refining.merging import TrackColumns, merged
from sketchtrack.refining.network import network

_BATCH = 8  # targets whose crops go through the model together; each takes up to 100 MB


class Refinement:
    """Looks at each target on every `every`th frame, counted from frame 0."""

    def __init__(self, tracks: Mapping[int, TrackColumns], every: int) -> None:
        check_integer("every", every, 1, np.iinfo(np.int32).max)
        self._tracks, self._every = tracks, every
        self._memories = {target: MaskMemory(input_size(track.box)) for target, track in tracks.items()}
        self._looks: dict[int, dict[int, Look]] = {target: {} for target in tracks}
        self._plan: dict[int, list[tuple[int, int, bool]]] = defaultdict(list)  # by frame: id, row, whether an anchor
        for target, track in tracks.items():
            for row, is_anchor in _planned(track, every):
                self._plan[int(track.frame[row])].append((target, row, is_anchor))

    @property
    def done(self) -> int:
        return sum(map(len, self._looks.values()))

    @property
    def total(self) -> int:
        return sum(map(len, self._plan.values()))

    def run(self, frames: Frames, model: str | Path, device: str, progress: Callable[[int, int], object]) -> None:
        """Take the looks that are still to do. `progress` gets those done and their total, and may raise to stop."""
        networks, done, total = partial(network, model, device), self.done, self.total
        video = FrameFormat.of(frames[0])
        progress(done, total)
        for number, planned in sorted(self._plan.items()):
            if not (left := [each for each in planned if number not in self._looks[each[0]]]):
                continue
            picture = FrameCropper(frames[number], video)
            video.read(picture.image)  # which refuses another size or type
            for first in range(0, len(left), _BATCH):
                batch = left[first : first + _BATCH]
                # Copies, so that Ctrl-C in the middle of a batch leaves nothing half done.
                memories = {target: self._memories[target].copy() for target, _, _ in batch}
                lookings = {each[0]: self._looking(memories[each[0]], networks, picture, *each) for each in batch}
                for target, look in take_looks(networks, lookings).items():
                    self._memories[target], self._looks[target][number] = memories[target], look
                progress(done := done + len(batch), total)

    def result(self, target: int) -> tuple[TrackColumns, dict[int, list[np.ndarray]]]:
        """A target's refined rows, and its outlines by frame."""
        track, outlines = merged(self._tracks[target], self._looks[target])
        return track, {number: outline for number, outline in outlines.items() if number % self._every == 0}

    def state(self) -> dict[str, np.ndarray]:
        """The work so far, as plain arrays."""
        arrays: dict[str, np.ndarray] = {}
        facts = []
        for target, memory in self._memories.items():
            arrays |= {f"masks {target}": np.array(memory.masks), f"pointers {target}": np.array(memory.pointers)}
            looks = [
                (
                    number,
                    look.box,
                    look.quality,
                    [polygon.tolist() for polygon in look.outline],
                    look.is_anchor,
                )
                for number, look in self._looks[target].items()
            ]
            facts.append((target, memory.mask_box, memory.track_box, memory.was_sure, looks))
        return arrays | {"looks": np.frombuffer(json.dumps(facts).encode(), np.uint8)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from the `state` of a refinement of the same tracks."""
        for target, mask_box, track_box, was_sure, looks in json.loads(state["looks"].tobytes()):
            arrays = list(state[f"masks {target}"]), list(state[f"pointers {target}"])
            boxes = mask_box and Box(*mask_box), track_box and Box(*track_box)
            self._memories[target] = MaskMemory(self._memories[target].size, *arrays, *boxes, was_sure)
            self._looks[target] = {
                number: Look(box and Box(*box), quality, list(map(np.array, outline)), is_anchor)
                for number, box, quality, outline, is_anchor in looks
            }

    def _looking(
        self, memory: MaskMemory, networks: Networks, picture: FrameCropper, target: int, row: int, is_anchor: bool
    ) -> Looking:
        track = self._tracks[target]
        box = Box(*track.box[row].tolist())
        if is_anchor:
            return memory.anchor(networks, picture, box, bool(track.keyframe[row]))
        rows = [(self._tracks[other], at) for other, at, _ in self._plan[int(track.frame[row])] if other != target]
        others = [Box(*other.box[at].tolist()) for other, at in rows if not other.lost[at]]
        return memory.recall(networks, picture, Estimate(box, track.confidence[row], track.lost[row]), others)


def _planned(track: TrackColumns, every: int) -> list[tuple[int, bool]]:
    """The rows to look at, and whether each is an anchor.

    A look's anchor is the last keyframe up to it. Before any, it is the first look whose box is out of doubt.
    """
    rows, keyframes = np.flatnonzero(track.frame % every == 0), np.flatnonzero(track.keyframe)
    latest = np.searchsorted(keyframes, rows, "right") - 1
    anchors = set(keyframes[latest[latest >= 0]].tolist())
    early = rows[(latest < 0) & ~track.lost[rows]]
    if len(early):
        anchors.add(int(early[np.minimum(track.confidence[early], DOUBT).argmax()]))
    wanted = anchors.union(rows[rows > min(anchors)].tolist()) if anchors else ()
    return [(row, row in anchors) for row in sorted(wanted)]
