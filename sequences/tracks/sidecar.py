"""`<name>.json` beside a track file: where its frames came from, and what tracked them."""

import json
import re
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sketchtrack.box import Box, finite_numbers
from sketchtrack.options import check_choice, check_integer, check_number
from sketchtrack.sequences.outputs import write_atomically
from sketchtrack.sequences.sources.urls import is_url, without_secrets
from sketchtrack.sequences.text_table import read_text
from sketchtrack.sequences.tracks.rows import StartingBox, labels_of
from sketchtrack.version import __version__

if TYPE_CHECKING:
    from sketchtrack.sequences.sources.source import Source

FORMAT_VERSION = 1  # keys may be added within a version, since readers ignore those that they do not know
TIME_ORIGINS = ("stated", "given", "assumed")

_HEAD_BYTES = 2**20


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
    time_origin: str | None = None  # one of TIME_ORIGINS; releases before 0.3.0 did not say
    pixel_aspect: float = 1.0  # a pixel's width over its height
    missing_before: dict[int, int] = field(default_factory=dict)  # by frame, the images that its folder lacks there
    detections_fingerprint: str | None = None
    colours: dict[int, str] = field(default_factory=dict)  # "#rrggbb" by id, where a person chose one
    animals: int | None = None  # their number, if they were found from that
    arena: list[Any] = field(default_factory=list)  # the polygons within which they were looked for

    @property
    def given_fps(self) -> float | None:
        """The rate to open the source with, for it to give the track file's times again."""
        return self.fps if self.time_origin in ("given", None) else None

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
            "time_origin": source.time_origin,
            "pixel_aspect": source.pixel_aspect,
            "missing_before": dict(source.missing_before),
        }
        return cls(source.name, source.width, source.height, source.fps, **facts | rest)


def sidecar_path(tracks: Path) -> Path:
    return tracks.with_suffix(".json")


def check_sidecar(tracks: Path) -> None:
    """Refuse a track file whose sidecar would replace anything but its own. Nobody named that file, so no force can."""
    path = sidecar_path(tracks)
    if path == tracks or not path.is_file():
        return
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")  # an editor may have saved it as UTF-16
    advice = "move it, or give the track file another name"
    if not re.search(rb'"written_by"\s*:\s*"sketchtrack ', head) or b'"format_version"' not in head:
        raise ValueError(f"{path} is not a sidecar, and that of {tracks} would replace it; {advice}")
    suffix = re.search(rb'"track_suffix"\s*:\s*"([\w.]*)"', head)
    owner = path.with_name(path.stem + (suffix[1].decode() if suffix else ".csv"))
    if owner.is_file() and not (tracks.exists() and owner.samefile(tracks)) and (suffix or not tracks.exists()):
        raise ValueError(f"{path} is the sidecar of {owner}, and that of {tracks} would replace it; {advice}")


def write_info(tracks: Path, info: TrackInfo) -> None:
    """Replace the sidecar of a track file."""
    check_sidecar(tracks)
    made = {"format_version": FORMAT_VERSION, "written_by": f"sketchtrack {__version__}", "track_suffix": tracks.suffix}
    content = made | asdict(info)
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
    if isinstance(known["source"], str) and is_url(known["source"]):  # earlier releases kept more of it
        known.update(source=without_secrets(known["source"]))
    known.update(labels=_by_id("labels", content), colours=_by_id("colours", content))
    known.update(missing_before={int(frame): count for frame, count in dict(content.get("missing_before", {})).items()})
    info = TrackInfo(**known)
    check_choice("time_origin", info.time_origin or "stated", TIME_ORIGINS)
    check_number("pixel_aspect", info.pixel_aspect, 1e-3, 1e3)
    for colour in info.colours.values():
        if not re.fullmatch("#[0-9a-fA-F]{6}", colour):
            raise ValueError(f"{colour!r:.40} is not a colour such as #1fa8ff")
    for count in info.missing_before.values():
        check_integer("missing_before", count, 0)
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


def _by_id(name: str, sidecar: dict[str, Any]) -> dict[int, str]:
    content = sidecar.get(name, {})
    if not (isinstance(content, dict) and all(key.isdecimal() and isinstance(content[key], str) for key in content)):
        raise ValueError(f'{name} must give a text for each id, as in {{"1": "..."}}')
    return {int(key): label for key, label in content.items()}


def _start(content: Any) -> StartingBox:
    numbers = finite_numbers(content["box"], 4)
    if numbers is None:
        raise ValueError(f"{content['box']!r:.60} is not a box")
    start = StartingBox(content["frame"], content["id"], Box(*numbers), content.get("last"))
    for name, value in (("frame", start.frame), ("id", start.id), ("last", start.last or 0)):
        check_integer(name, value, 0)
    return start
