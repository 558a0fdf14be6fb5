"""Work on disk: a track file, its sidecar, and `<name>.edits.json` for what only an editor needs.

The last holds where each target is absent or pending, its colour and switches, the scale and zones, and the frame that
was shown. While a long track file lags behind the edits, it also holds the pages that differ.
"""

import base64
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from sketchtrack.options import check_integer
from sketchtrack.sequences.cache import cache_path
from sketchtrack.sequences.edits.arena import Arena, DrawnZone, Scale
from sketchtrack.sequences.edits.intervals import END, Intervals
from sketchtrack.sequences.edits.store import Snapshot
from sketchtrack.sequences.edits.track import PAGE_FRAMES, Track
from sketchtrack.sequences.outlines.outline_file import outlines_path
from sketchtrack.sequences.outputs import locked, replacing, write_atomically
from sketchtrack.sequences.sources.fingerprints import file_fingerprint
from sketchtrack.sequences.sources.source import Source
from sketchtrack.sequences.text_table import read_text
from sketchtrack.sequences.tracks.own_source import same_name
from sketchtrack.sequences.tracks.rows import RECORD, Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info, sidecar_path
from sketchtrack.sequences.tracks.track_file import read_tracks

FORMAT_VERSION = 1
_LEAST_CACHED_BYTES = 2**22  # of a track file; a shorter one is parsed in a moment


def edits_path(tracks: Path) -> Path:
    return tracks.with_suffix(".edits.json")


def files_of(tracks: Path) -> list[Path]:
    return [tracks, sidecar_path(tracks), edits_path(tracks), outlines_path(tracks)]


def find_earlier_work(
    source: Source, folders: Iterable[Path], may_read: Callable[[Path], bool] = Path.is_file
) -> Path | None:
    """The newest track file in these folders whose sidecar says that it was made from this source."""
    found = [
        path for folder in folders for path in folder.glob("*.csv") if may_read(path) and _is_made_from(path, source)
    ]
    return max(found, key=_changed_at, default=None)


def work_by_source(folders: Iterable[Path], may_read: Callable[[Path], bool]) -> dict[Path | str, Path]:
    """The newest track file of each source that sidecars name. No video is read, so one that has moved goes by name."""
    work: dict[Path | str, Path] = {}
    for tracks in sorted(
        (path for each in folders for path in each.glob("*.csv") if may_read(path) and path.is_file()), key=_changed_at
    ):
        with suppress(ValueError, OSError):  # some other program's JSON
            if (info := read_info(tracks)) and info.source_path:
                source = Path(info.source_path)
                work[source.resolve() if source.exists() else source.name] = tracks
    return work


def newest_copy(tracks: Path) -> Path:
    """The track file, or a copy of it that has been edited since it last changed."""
    copies = (
        path
        for path in tracks.parent.iterdir()
        if re.fullmatch(re.escape(tracks.stem) + r"-edit[0-9]+\.csv", path.name)
    )
    return max([tracks, *copies], key=_changed_at)


def _changed_at(tracks: Path) -> int:
    return max(path.stat().st_mtime_ns for path in files_of(tracks) if path.exists())


def unused_name(first: Path) -> Path:
    """`tracks.csv`, or if that is taken `tracks-2.csv`, and so on."""
    return _first_unused(first if number == 1 else first.with_stem(f"{first.stem}-{number}") for number in count(1))


def name_of_copy(tracks: Path) -> Path:
    """`run-edit1.csv` for `run.csv`, and `run-edit2.csv` for that."""
    stem = re.sub(r"-edit[0-9]+$", "", tracks.stem)
    return _first_unused(tracks.with_name(f"{stem}-edit{number}.csv") for number in count(1))


def path_to_go_on_in(tracks: Path) -> Path:
    """An editor's own file is edited in place. One from anywhere else is left as it is."""
    return tracks if edits_path(tracks).is_file() else name_of_copy(tracks)


def read_rows(tracks: Path) -> Tracks:
    """A track file's rows, from the cache if they are there. An hour's take seconds to parse."""
    with suppress(OSError, ValueError, EOFError), _rows_cache(tracks).open("rb") as file:
        if file.readline() == _stamp(tracks) and (records := np.load(file)).dtype == RECORD:
            return Tracks(records)
    return read_tracks(tracks)


def cache_rows(tracks: Path, stored: Snapshot, fingerprint: str) -> None:
    """Keep the rows of a long track file for `read_rows`, if it still has this fingerprint."""
    with suppress(OSError, ValueError):
        if tracks.stat().st_size >= _LEAST_CACHED_BYTES and fingerprint.encode() in (stamp := _stamp(tracks)):
            with suppress(OSError), _rows_cache(tracks).open("rb") as known:
                if known.readline() == stamp:
                    return
            with replacing(_rows_cache(tracks)) as draft, draft.open("wb") as file:
                file.write(stamp)
                np.save(file, stored.rows().records)


def _rows_cache(tracks: Path) -> Path:
    return cache_path("rows", str(tracks.resolve()), ".bin")


def _stamp(tracks: Path) -> bytes:
    return f"{file_fingerprint(tracks)} {tracks.stat().st_mtime_ns}\n".encode()


def snapshot_of(rows: Tracks, info: TrackInfo | None) -> Snapshot:
    """A track file alone. Every gap is an absence. A track that reaches the last row goes on, as its start says."""
    reached = int(rows.frame[-1]) if len(rows) else -1
    lasts = {start.id: start.last for start in info.starts} if info else {}
    tracks = {}
    for target, own in rows.by_target():
        end, last = int(own.frame[-1]) + 1, lasts.get(target)
        pending = Intervals.of([range(end, END if last is None else last + 1)] * (end > reached))
        label, colour = (info.labels.get(target, ""), info.colours.get(target)) if info else ("", None)
        track = Track(target, label=label, colour=colour).with_rows(own, range(END))
        tracks[target] = replace(track, present=Intervals.of_frames(own.frame) | pending, pending=pending)
    return Snapshot(tracks, last_id=max([0, *tracks, *lasts]))


def write_edits(tracks: Path, now: Snapshot, stored: Snapshot, fingerprints: Sequence[str], frame: int) -> None:
    """Record `now`, given that the track file holds the rows of `stored` and has one of these fingerprints."""
    pages = _differing_pages(now, stored)
    content = {
        "format_version": FORMAT_VERSION,
        "track_file": fingerprints,
        "frame": frame,
        "last_id": now.last_id,
        **asdict(now.arena),
        "targets": {target: _describe(track) for target, track in now.tracks.items()},
        "unsaved_pages": list(pages),
        "unsaved_rows": _encoded(b"".join(pages.values())) if pages else None,
    }
    write_atomically(edits_path(tracks), json.dumps(content) + "\n")


def read_edits(tracks: Path, stored: Snapshot, info: TrackInfo | None) -> tuple[Snapshot, int | None] | None:
    """`stored`, the track file's own snapshot, as an editor left it, and the frame shown. None if no editor has.

    If something else has written the track file since, only the scale and the zones still hold.
    """
    if not (path := edits_path(tracks)).is_file():
        return None
    text = read_text(path)
    try:
        content = json.loads(text)
        if content["format_version"] != FORMAT_VERSION:
            raise ValueError(
                f"its format version is {content['format_version']!r}; this release reads {FORMAT_VERSION}"
            )
        snapshot = replace(stored, arena=_arena(content))
        if file_fingerprint(tracks) not in content["track_file"]:
            return snapshot, None
        for name in ("frame", "last_id"):
            check_integer(name, content[name], 0)
        edited = _edited_tracks(content, stored, info.labels if info else {})
        return replace(snapshot, tracks=edited, last_id=max([content["last_id"], *edited])), content["frame"]
    except (ValueError, TypeError, KeyError, AttributeError, EOFError, RecursionError) as fault:
        cause = f"it lacks {fault}" if isinstance(fault, KeyError) else fault
        raise ValueError(f"{path} cannot be used: {cause}; mend it or move it away") from None


def _is_made_from(tracks: Path, source: Source) -> bool:
    try:
        info = read_info(tracks)
    except (ValueError, OSError):  # some other program's JSON
        return False
    if info is None or (info.width, info.height, info.channel) != (source.width, source.height, source.channel):
        return False
    if info.fingerprint:
        return source.has_fingerprint(info.fingerprint)
    return same_name(info.source, source.name) and info.frame_count in (None, source.count)


def _first_unused(names: Iterable[Path]) -> Path:
    return next(name for name in names if not any(path.exists() for path in files_of(name)) and not _is_claimed(name))


def _is_claimed(tracks: Path) -> bool:
    """Whether another editor has taken the name, and has not saved yet."""
    try:
        with locked(tracks):
            return False
    except ValueError:
        return True


def _describe(track: Track) -> dict[str, Any]:
    runs = {name: [[run.start, run.stop] for run in getattr(track, name)] for name in ("present", "pending")}
    return {"colour": track.colour, "hidden": track.hidden, "locked": track.locked, "looks": track.looks, **runs}


def _differing_pages(now: Snapshot, stored: Snapshot) -> dict[tuple[int, int], bytes]:
    pages: dict[tuple[int, int], bytes] = {}
    for target in sorted({*now.tracks, *stored.tracks}):
        new, old = (snapshot.tracks.get(target, Track(target)).pages for snapshot in (now, stored))
        if new is not old:
            pages |= {(target, i): new.get(i, b"") for i in sorted({*new, *old}) if new.get(i) != old.get(i)}
    return pages


def _encoded(records: bytes) -> str:
    file = io.BytesIO()
    np.save(file, np.frombuffer(records, RECORD))
    return base64.b64encode(file.getvalue()).decode()


def _edited_tracks(content: dict[str, Any], stored: Snapshot, labels: dict[int, str]) -> dict[int, Track]:
    encoded = content["unsaved_rows"]
    unsaved = Tracks.from_records(np.load(io.BytesIO(base64.b64decode(encoded)))) if encoded else Tracks.blank(0)
    tracks = {}
    for key, entry in content["targets"].items():
        target = int(key)
        track, rows = stored.tracks.get(target, Track(target)), unsaved[unsaved.id == target]
        indices = (index for owner, index in content["unsaved_pages"] if owner == target)
        for run in Intervals.of(range(index * PAGE_FRAMES, (index + 1) * PAGE_FRAMES) for index in indices):
            track = track.with_rows(rows[(rows.frame >= run.start) & (rows.frame < run.stop)], run)
        present, pending = (
            Intervals.of(range(start, stop) for start, stop in entry[name]) for name in ("present", "pending")
        )
        switches = {"colour": entry["colour"], "hidden": bool(entry["hidden"]), "locked": bool(entry["locked"])}
        track = replace(track, looks=tuple(map(int, entry.get("looks", ()))), label=labels.get(target, ""))
        tracks[target] = replace(track, present=present, pending=pending, **switches)
    return {target: track for target, track in sorted(tracks.items()) if track.pages}


def _arena(content: dict[str, Any]) -> Arena:
    scale = content["scale"]
    return Arena(
        scale and Scale(tuple(map(tuple, scale["points"])), tuple(scale["lengths"]), scale["unit"]),
        tuple(DrawnZone(zone["name"], tuple(map(tuple, zone["points"]))) for zone in content["zones"]),
        "bottom" if content.get("point") == "bottom" else "centre",
    ).checked()
