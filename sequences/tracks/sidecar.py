"""`<name>.json` beside a track file: where its frames came from, and what tracked them."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from sketchtrack.box import Box, finite_numbers
from sketchtrack.options import check_integer, check_number
from sketchtrack.sequences.outputs import write_atomically
from sketchtrack.sequences.sources.source import Source
from sketchtrack.sequences.text_table import read_text
from sketchtrack.sequences.tracks.starts import Start
from sketchtrack.version import __version__

FORMAT_VERSION = 1


@dataclass(frozen=True)
class TrackInfo:
    source: str
    width: int
    height: int
    fps: float
    tracker: str = "default"
    options: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    frame_count: int | None = None  # of the source, as far as it was known
    starts: list[Start] = field(default_factory=list)  # so that a resumed run knows of targets still to come

    @classmethod
    def of(cls, source: Source, **rest: Any) -> "TrackInfo":
        return cls(source.name, source.width, source.height, source.fps, frame_count=source.count, **rest)


def sidecar_path(tracks: Path) -> Path:
    return tracks.with_suffix(".json")


def write_info(tracks: Path, info: TrackInfo) -> None:
    content = {"format_version": FORMAT_VERSION, "written_by": f"sketchtrack {__version__}", **asdict(info)}
    content["starts"] = [start._asdict() for start in info.starts]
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
    info = TrackInfo(**{**known, "source": content["source"], "starts": list(map(_start, content.get("starts", [])))})
    check_integer("seed", info.seed, 0)
    check_integer("frame_count", info.frame_count or 0, 0)
    if not (isinstance(info.source, str) and isinstance(info.tracker, str) and isinstance(info.options, dict)):
        raise ValueError("source and tracker must be texts, and options an object")
    return info


def _start(content: Any) -> Start:
    numbers = finite_numbers(content["box"], 4)
    if numbers is None:
        raise ValueError(f"{content['box']!r:.60} is not a box")
    start = Start(content["frame"], content["id"], Box(*numbers), content.get("last"))
    for name, value in (("frame", start.frame), ("id", start.id), ("last", start.last or 0)):
        check_integer(name, value, 0)
    return start
