"""Whether a source is the one that a track file was made from, and where to find that one."""

import warnings
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath

from sketchtrack.sequences.opening import Opened, open_source
from sketchtrack.sequences.sources.live import is_live
from sketchtrack.sequences.sources.source import Recording, Source
from sketchtrack.sequences.tracks.sidecar import TrackInfo, sidecar_path


def same_name(first: str, second: str) -> bool:
    """By last name only, since a source may have moved, or come from another system."""
    return PureWindowsPath(first).name == PureWindowsPath(second).name


def check_source(tracks: Path, info: TrackInfo | None, source: Source, last_frame: int | None = None) -> None:
    """Raise ValueError unless `source` is the track file's own. Boxes on another would look merely badly tracked.

    A moved or renamed copy passes. Where the sidecar has no fingerprint, another name gets a warning.

    Args:
        tracks: The track file, for the message.
        info: Its sidecar, if it has one.
        source: The open source.
        last_frame: The frame of the file's last row, which the source must reach.
    """
    if info and (info.width, info.height) != (source.width, source.height):
        sizes = f"{info.width}x{info.height} frames, but {source.name} is {source.width}x{source.height}"
        raise ValueError(f"{tracks} was made on {sizes}")
    if info and info.fingerprint and not source.has_fingerprint(info.fingerprint):
        advice = f'if the frames are the same, delete the "fingerprint" line of {sidecar_path(tracks)}'
        own = info.source_path or info.source
        raise ValueError(f"{tracks} was made from the source {own}, and {source.name} has other content; {advice}")
    if isinstance(source, Recording) and last_frame and last_frame >= source.length():
        raise ValueError(f"{tracks} has a row for frame {last_frame}, but {source.name} has {source.count} frames")
    if info and not info.fingerprint and not same_name(info.source, source.name):
        warnings.warn(f"{tracks} was made from {info.source}, not {source.name}", stacklevel=1)


def open_own_source(
    tracks: Path, info: TrackInfo | None, address: str | Path | None = None, last_frame: int | None = None
) -> Opened:
    """The track file's recording, opened with the sidecar's rate and channel, and checked by `check_source`.

    With no `address` it is sought where it was, then from the current folder, then beside the track file.
    """
    faults = []
    for place in [str(address)] if address else source_places(tracks, info):
        if is_live(place):
            raise ValueError(f"the source of {tracks} must be a recording, not a camera or stream")
        try:
            with ExitStack() as on_failure:
                opened = open_source(place, info.given_fps if info else None, channel=info.channel if info else None)
                check_source(tracks, info, on_failure.enter_context(opened).source, last_frame)
                on_failure.pop_all()
                return opened
        except ValueError as fault:
            faults.append(fault)
    raise faults[0]


def source_places(tracks: Path, info: TrackInfo | None) -> list[str]:
    if info is None:
        raise ValueError(f"{tracks} has no sidecar that names its source; give --source")
    beside = tracks.parent / info.source, tracks.parent / PureWindowsPath(info.source).name
    places = [place for place in (info.source_path, info.source, *map(str, beside)) if place and Path(place).exists()]
    if not places:
        raise ValueError(f"{tracks} was made from {info.source}, which is not there; give --source")
    return list(dict.fromkeys(places))
