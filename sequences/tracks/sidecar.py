"""`<name>.json` beside a track file: where its frames came from, and what tracked them."""

import json
import re
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sketchtrack.box import Box, finite_numbers
from sketchtrack.options import check_integer, check_number
from sketchtrack.sequences.outputs import write_atomically
from sketchtrack.sequences.text_table import read_text
from sketchtrack.sequences.tracks.starts import StartingBox, labels_of
from sketchtrack.version import __version__

if TYPE_CHECKING:
    from sketchtrack.sequences.sources.source import Source

FORMAT_VERSION = 1  # keys may be added within a version, since readers ignore those that they do not know


@dataclass(frozen=True)
class TrackInfo:
    """What a sidecar holds."""

    source: str  # as the user named it
    width: int
    height: int
    fps: float
    tracker: str = "default"
    options: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    frame_count: int | None = None  # of the source, as far as it was known
    starts: list[StartingBox] = field(default_factory=list)  # so that a resumed run knows of targets still to come
    labels: dict[int, str] = field(default_factory=dict)  # each target's class, by id
    fingerprint: str | None = None  # of the source's content; a camera or stream has none
    source_path: str | None = None  # absolute, so that the source is found from any folder
    channel: int | None = None  # of a microscope's stack
    detections: str | None = None  # the file that a resumed run goes on with
    offline: bool = False  # filled between keyframes from both ends

    @classmethod
    def of(cls, source: "Source", **rest: Any) -> "TrackInfo":
        """A source's facts, and the other fields by keyword. Labels are by default those of `starts`."""
        fingerprint = source.fingerprint()
        facts: dict[str, Any] = {
            "frame_count": source.count,
            "labels": labels_of(rest.get("starts", ())),
            "fingerprint": fingerprint,
            "source_path": str(Path(source.name).absolute()) if fingerprint else None,
            "channel": source.channel,
        }
        return cls(source.name, source.width, source.height, source.fps, **facts | rest)


def sidecar_path(tracks: Path) -> Path:
    return tracks.with_suffix(".json")


def write_info(tracks: Path, info: TrackInfo) -> None:
    """Replace the sidecar of a track file."""
    content = {"format_version": FORMAT_VERSION, "written_by": f"sketchtrack {__version__}", **asdict(info)}
    content["starts"] = [{key: getattr(start, key) for key in ("frame", "id", "box", "last")} for start in info.starts]
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    write_atomically(sidecar_path(tracks), "{\n" + ",\n".join(lines) + "\n}\n")


def read_info(tracks: Path) -> TrackInfo | None:
    """What the sidecar of a track file says, or None if there is none. Unknown keys are ignored."""
    path = sidecar_path(tracks)
    if path == tracks or not path.is_file():
        return None
    text = read_text(path)
    try:
        return _checked(json.loads(text))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as fault:
        cause = f"it lacks {fault}" if isinstance(fault, KeyError) else fault
        raise ValueError(f"{path} cannot be used: {cause}; mend it or move it away") from None


def _checked(content: Any) -> TrackInfo:
    if not isinstance(content, dict):
        raise ValueError("it is not a JSON object")
    if content["format_version"] != FORMAT_VERSION:
        raise ValueError(f"its format version is {content['format_version']!r}; this release reads {FORMAT_VERSION}")
    for name in ("width", "height"):
        check_integer(name, content[name], 1)
    check_number("fps", content["fps"], 1e-9, 1e9)
    known = {item.name: content[item.name] for item in fields(TrackInfo) if item.name in content}
    known.update(source=content["source"], starts=list(map(_start, content.get("starts", []))))
    known.update(labels=_labels(content.get("labels", {})))
    info = TrackInfo(**known)
    check_integer("channel", info.channel or 0, 0)
    if not (isinstance(info.source_path, str | None) and isinstance(info.detections, str | None)):
        raise ValueError("source_path and detections must be texts")
    if info.fingerprint is not None and not re.fullmatch("[0-9]{1,18}:[0-9a-f]+", str(info.fingerprint)):
        raise ValueError(f"{info.fingerprint!r:.60} is not a fingerprint")
    check_integer("seed", info.seed, 0)
    check_integer("frame_count", info.frame_count or 0, 0)
    if not (isinstance(info.source, str) and isinstance(info.tracker, str) and isinstance(info.options, dict)):
        raise ValueError("source and tracker must be texts, and options an object")
    return info


def _labels(content: Any) -> dict[int, str]:
    if not (isinstance(content, dict) and all(key.isdecimal() and isinstance(content[key], str) for key in content)):
        raise ValueError('labels must give a text for each id, as in {"1": "person"}')
    return {int(key): label for key, label in content.items()}


def _start(content: Any) -> StartingBox:
    numbers = finite_numbers(content["box"], 4)
    if numbers is None:
        raise ValueError(f"{content['box']!r:.60} is not a box")
    start = StartingBox(content["frame"], content["id"], Box(*numbers), content.get("last"))
    for name, value in (("frame", start.frame), ("id", start.id), ("last", start.last or 0)):
        check_integer(name, value, 0)
    return start
