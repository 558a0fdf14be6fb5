"""The folder that the server was given: all that the page may list or open."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from rich.filesize import decimal

from sketchtrack.options import check_choice
from sketchtrack.sequences.datasets.discovery import FRAME_FOLDERS, VIDEO_SUFFIXES
from sketchtrack.sequences.edits.work_file import work_by_source
from sketchtrack.sequences.opening import open_source
from sketchtrack.sequences.outputs import replacing
from sketchtrack.sequences.sources.images import IMAGE_SUFFIXES, TIFF_SUFFIXES, natural_key
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.clips import Clip, daylight_clip, dusk_clip

_MOST_ENTRIES = 2000
_FILE_SUFFIXES = VIDEO_SUFFIXES | TIFF_SUFFIXES | {".gif"}


class Demo(NamedTuple):
    draw: Callable[[], Clip]
    about: str


DEMOS = {
    "daylight": Demo(daylight_clip, "One ladybird, a passing shadow, and a leaf that hides it"),
    "dusk": Demo(dusk_clip, "Three ladybirds cross paths in poor light, under a fixed camera"),
}


def kind_of(path: Path) -> Literal["video", "images", "folder"] | None:
    """`images` is a folder that is one recording. A `folder` is to be looked into."""
    if not path.is_dir():
        return "video" if path.suffix.lower() in _FILE_SUFFIXES and path.is_file() else None
    children = [child for child in path.iterdir() if not child.name.startswith(".")]
    suffixes = [child.suffix.lower() for child in children]
    if VIDEO_SUFFIXES.intersection(suffixes):
        return "folder"
    folders = [child for child in children if child.suffix.lower() not in IMAGE_SUFFIXES and child.is_dir()]
    is_sequence = any(child.name.lower() in FRAME_FOLDERS for child in folders) and len(folders) <= 3
    return (
        "images" if is_sequence or (not folders and sum(map(IMAGE_SUFFIXES.__contains__, suffixes)) > 1) else "folder"
    )


class Folder:
    """Paths from the page are relative to it. Links that lead out of it are neither listed nor followed."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.root)

    def name_of(self, path: Path) -> str:
        """A path as the page shows it."""
        whole = path.absolute()
        return (whole.relative_to(self.root) if whole.is_relative_to(self.root) else path).as_posix()

    def listing(self, relative: str) -> dict[str, Any]:
        children = sorted(self._inside(relative).iterdir(), key=lambda child: natural_key(child.name))
        entries, work = [], work_by_source({self.root, self._inside(relative)}, self.holds)
        for child in children:
            with suppress(OSError, RuntimeError):  # unreadable, or a loop of links
                is_listable = not child.name.startswith(".") and child.name.isprintable() and self.holds(child)
                if is_listable and (kind := kind_of(child)):
                    detail = decimal(child.stat().st_size) if kind == "video" else "images" * (kind == "images")
                    earlier = work.get(child.resolve()) or work.get(child.name)
                    entry = {"name": child.name, "path": self.name_of(child), "kind": kind, "detail": detail}
                    entries.append(entry | {"work": self.name_of(earlier) if earlier and kind != "folder" else ""})
        entries.sort(key=lambda entry: entry["kind"] != "folder")
        return {"root": self.root.name, "entries": entries[:_MOST_ENTRIES], "more": len(entries[_MOST_ENTRIES:])}

    def source(self, relative: str) -> Path:
        """A recording whose every file is inside."""
        path = self._inside(relative)
        if kind_of(path) not in ("video", "images"):
            raise ValueError(f"{relative} is not a video or a folder of images.")
        if path.is_dir():
            with open_source(path) as opened:
                if not all(map(self.holds, opened.files)):
                    raise ValueError(f"{relative} links to files outside the folder that the server was given.")
        return path

    def demo(self, name: str) -> Path:
        """A built-in clip, written as a video the first time."""
        check_choice("the demo", name, DEMOS)
        if not (path := self._inside(f"sketchtrack-demo/{name}-clip.mp4")).exists():
            clip = DEMOS[name].draw()
            with replacing(path) as draft, closing(VideoWriter(draft, clip.width, clip.height, clip.fps)) as writer:
                for frame in clip.frames():
                    writer.write(frame.image)
        return path

    def _inside(self, relative: str) -> Path:
        if ".." in Path(relative).parts or not self.holds(path := self.root / relative):
            raise ValueError(f"{relative} is outside the folder that the server was given.")
        return path
