"""Recognising annotated videos: the public benchmarks' folders, and users' own clips.

read_annotated(path)   # one sequence folder or video file, or None if it is neither
find_annotated(root)   # every one at or under a folder
find_sequences(root)   # their targets, for single-target evaluation
"""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sketchtrack.sequences.datasets import got10k, lasot, trackingnet, vot
from sketchtrack.sequences.datasets.box_files import check_length, read_boxes
from sketchtrack.sequences.datasets.layouts import OTB, PLAIN
from sketchtrack.sequences.datasets.mot import read_mot_targets
from sketchtrack.sequences.datasets.otb import with_otb_facts
from sketchtrack.sequences.datasets.sequence import AnnotatedVideo, Sequence, image_numbers, open_recording
from sketchtrack.sequences.datasets.uav import is_uav_annotations, is_uav_video, read_uav_set, read_uav_video
from sketchtrack.sequences.sources.images import list_images, natural_key
from sketchtrack.sequences.sources.source import SourceWarning, stated_rate
from sketchtrack.sequences.text_table import read_text

FRAME_FOLDERS = ("img", "img1", "color", "imgs", "images", "frames")
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".flv", ".mts", ".ts", ".ogv", ".3gp"}
)
_TRUTH_NAME = re.compile(r"(?:ground_?truth(?:_rect)?|gt)(?:[._-]([0-9]+))?\.(?:txt|csv|tsv)", re.IGNORECASE)
_NAMES_SHOWN = 5
# GOT-10k comes before VOT, since its labels look like VOT's old tags.
_READERS = ((lasot.is_lasot, lasot.read_lasot), (got10k.is_got10k, got10k.read_got10k), (vot.is_vot, vot.read_vot))


def read_annotated(path: str | Path) -> AnnotatedVideo | None:
    """A sequence folder, or a video file with its truth beside it. None for a plain video or folder of images."""
    path = Path(path)
    if path.is_dir():
        if trackingnet.is_trackingnet_video(path):
            return trackingnet.read_trackingnet_video(path)
        return read_uav_video(path) if is_uav_video(path) else _read_folder(path)
    try:
        return _read_video_file(path) if path.is_file() else None
    except ValueError as fault:  # the text file beside a video may well be something else
        warnings.warn(f"no ground truth was read: {fault}", SourceWarning, stacklevel=1)
        return None


def find_annotated(root: str | Path) -> list[AnnotatedVideo]:
    """Every annotated video at or under `root`, in natural order. A faulty one is an error, never left out."""
    root = Path(root)
    if not root.exists():
        raise ValueError(f"{root} does not exist")
    videos = list(_walk(root, set())) if root.is_dir() else list(filter(None, [_read_video_file(root)]))
    for video in videos:
        if video.lacks:
            raise ValueError(f"{video.lacks} is missing, so {video.name} has no ground truth")
        if not video.targets:
            warnings.warn(f"left out {video.source}: it has no ground truth", SourceWarning, stacklevel=1)
    videos = [video for video in videos if video.targets]
    if not videos:
        raise ValueError(
            f"{root} holds no annotated sequence: expected folders with frames and a groundtruth_rect.txt, "
            "groundtruth.txt or gt/gt.txt, UAV123's data_seq and anno, TrackingNet's frames and anno, or videos each "
            "with a .txt of the same name"
        )
    return _named_apart(videos, root)


def find_sequences(root: str | Path) -> list[Sequence]:
    """Every target at or under a folder, each with its `name`, `truth` and `attributes`.

    Args:
        root: A benchmark's folder, one sequence's folder, or a video with its truth beside it.
    """
    return [target for video in find_annotated(root) for target in video.targets]


def _walk(folder: Path, visited: set[Path]) -> Iterator[AnnotatedVideo]:
    if folder.resolve() in visited:  # a link leads back up the tree
        return
    visited = visited | {folder.resolve()}
    if is_uav_annotations(folder):
        yield from read_uav_set(folder)
    elif trackingnet.is_trackingnet_chunk(folder):
        yield from trackingnet.read_trackingnet_chunk(folder)
    elif video := read_annotated(folder):
        yield video
    else:
        _check_listed(folder)
        is_uav_root = (folder / "data_seq").is_dir() and (folder / "anno").is_dir()
        for child in _visible(folder / "data_seq" if is_uav_root else folder):
            if child.is_dir():
                yield from _walk(child, visited)
            elif child.suffix.lower() in VIDEO_SUFFIXES and (video := _read_video_file(child)):
                yield video


def _check_listed(folder: Path) -> None:
    """VOT and GOT-10k name their sequences in a list.txt."""
    if (listing := folder / "list.txt").is_file():
        names = read_text(listing).split()
        missing = [name for name in names if not os.path.isdir(folder / name)]  # noqa: PTH112 (any text may be there)
        if 0 < len(missing) < len(names):
            shown = ", ".join(missing[:_NAMES_SHOWN]) + ", ..." * (len(missing) > _NAMES_SHOWN)
            warnings.warn(f"{len(missing)} of the sequences in {listing} are missing: {shown}", SourceWarning, 1)


def _read_folder(folder: Path) -> AnnotatedVideo | None:
    name = Path(os.path.abspath(folder)).name  # noqa: PTH100 (resolve would take a link's name from its target)
    children, fps = _visible(folder), _stated_fps(folder)
    if (mot_file := folder / "gt" / "gt.txt").is_file():
        source = _find_frames(folder, children)
        found = read_mot_targets(mot_file, name, source, _count_frames(source))
        return AnnotatedVideo(name, source, tuple(found.values()), fps, tuple(found))

    truth_files = _truth_files(folder)
    reader = next((read for is_own, read in _READERS if is_own(folder)), None)
    if reader and vot.vot_truth_files(folder):
        source = vot.vot_channel(folder) or _find_frames(folder, children)
        targets = reader(folder, name, source, _count_frames(source))
        if stated := _stated_attributes(folder):
            targets = [
                replace(target, attributes=tuple(dict.fromkeys(target.attributes + stated))) for target in targets
            ]
        return AnnotatedVideo(name, source, tuple(targets), got10k.FPS if reader is got10k.read_got10k else fps)
    if not truth_files:
        frames = vot.vot_channel(folder) or _bare_frames(folder, children)
        frames = frames or (folder if reader and list_images(folder) else None)
        lacks = folder / "groundtruth.txt" if reader else None
        return AnnotatedVideo(name, frames, (), fps, lacks=lacks) if frames else None

    source = _find_frames(folder, children)
    images = list_images(source) if source.is_dir() else []
    targets = []
    for target, file in _target_files(name, truth_files).items():
        layout = OTB if "_rect" in file.name.lower() else PLAIN
        sequence = Sequence(target, source, read_boxes(file), file, 0, _stated_attributes(folder), layout=layout)
        if len(sequence.truth) or len(truth_files) == 1:  # OTB's Human4 has an empty first file
            targets.append(_fitted(sequence, images))
    return AnnotatedVideo(name, source, tuple(targets), fps)


def _read_video_file(video: Path) -> AnnotatedVideo | None:
    file = video.with_suffix(".txt")
    if file != video and file.is_file():
        return AnnotatedVideo(video.stem, video, (_fitted(Sequence(video.stem, video, read_boxes(file), file), []),))
    if _truth_files(video.parent):
        whole = _read_folder(video.parent)
        return whole if whole and whole.source == video else None
    return None


def _bare_frames(folder: Path, children: list[Path]) -> Path | None:
    """The frames of a sequence folder that comes without truth, as MOTChallenge's test sets do."""
    contents = [
        child
        for child in children
        if (child.is_dir() and child.name != "det") or child.suffix.lower() in VIDEO_SUFFIXES
    ]
    is_bare = len(contents) == 1 and contents[0].name.lower() in FRAME_FOLDERS and len(list_images(folder)) < 2
    return contents[0] if is_bare and list_images(contents[0]) and not _truth_files(contents[0]) else None


def _truth_files(folder: Path) -> list[Path]:
    files = (child for child in folder.iterdir() if _TRUTH_NAME.fullmatch(child.name) and child.is_file())
    return sorted(files, key=lambda file: natural_key(file.name))


def _find_frames(folder: Path, children: list[Path]) -> Path:
    """The folder of images, or else the one video file, that a truth file describes."""
    subfolders = [child for child in children if child.is_dir() and list_images(child)]
    for name in FRAME_FOLDERS:
        for child in subfolders:
            if child.name.lower() == name:
                return child
    videos = [child for child in children if child.suffix.lower() in VIDEO_SUFFIXES and child.is_file()]
    loose = len(list_images(folder))
    if loose > 1 or (loose and not videos and not subfolders):  # one image beside a video is a thumbnail
        return folder
    candidates = videos or subfolders
    if len(candidates) != 1:
        found = f"several: {', '.join(child.name for child in candidates)}" if candidates else "none"
        raise ValueError(f"{folder} has ground truth, and needs one video or folder of images for it, but has {found}")
    return candidates[0]


def _target_files(name: str, files: list[Path]) -> dict[str, Path]:
    """Name each truth file's target: Jogging's groundtruth_rect.2.txt is Jogging-2."""
    targets: dict[str, Path] = {}
    for file in files:
        number = re.search(r"[0-9]+", file.stem)
        if number and re.search(rf"[-_.]{number[0]}$", name):  # a copy of the folder for this target alone
            return {name: file}
        target = f"{name}-{number[0]}" if number else name
        if target in targets:
            raise ValueError(f"both {targets[target]} and {file.name} could be the ground truth; keep one")
        targets[target] = file
    return targets


def _fitted(sequence: Sequence, images: list[Path]) -> Sequence:
    """The sequence with its boxes matched to frames: one for one, unless OTB's facts explain a difference."""
    count = len(images) or _count_frames(sequence.source, len(sequence.truth))
    if known := with_otb_facts(sequence, image_numbers(images) or list(range(1, count + 1))):
        return known
    check_length(sequence.truth_file, len(sequence.truth), sequence.source, count)
    return sequence


def _count_frames(source: Path, expected: int | None = None) -> int:
    """A video's header is often wrong, so its frames are counted unless the header says what was expected."""
    if source.is_dir():
        return len(list_images(source))
    with open_recording(source) as recording:
        return expected if expected and recording.count == expected else sum(1 for _ in recording.frames())


def _stated_fps(folder: Path) -> float | None:
    for file in (folder / "seqinfo.ini", folder / "sequence"):
        if file.is_file() and (
            found := re.search(r"(?im)^\s*(?:framerate|fps)\s*=\s*([0-9]+(?:[.,][0-9]+)?)", read_text(file))
        ):
            return stated_rate(float(found[1].replace(",", ".")))
    return None


def _stated_attributes(folder: Path) -> tuple[str, ...]:
    file = folder / "attributes.txt"
    return tuple(dict.fromkeys(re.findall(r"[\w-]+", read_text(file)))) if file.is_file() else ()


def _named_apart(videos: list[AnnotatedVideo], root: Path) -> list[AnnotatedVideo]:
    """Where two targets share a name, put each one's place under the root before it."""
    counts = Counter(target.name for video in videos for target in video.targets)
    result = []
    for video in videos:
        if any(counts[target.name] > 1 for target in video.targets):
            place = f"/{Path(os.path.relpath(video.source, root)).as_posix()}"
            prefix = place[1 : place.rfind(f"/{video.name}") + 1]
            targets = tuple(replace(target, name=prefix + target.name) for target in video.targets)
            video = replace(video, name=prefix + video.name, targets=targets)
        result.append(video)
    clashes = Counter(target.name for video in result for target in video.targets).most_common(1)
    if clashes[0][1] > 1:
        raise ValueError(f"{root} holds more than one sequence named {clashes[0][0]}; rename one")
    return result


def _visible(folder: Path) -> list[Path]:
    children = (child for child in folder.iterdir() if not child.name.startswith((".", "__MACOSX", "~$")))
    return sorted(children, key=lambda child: natural_key(child.name))
