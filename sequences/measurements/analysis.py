"""Measuring track files into a folder of tables and figures."""

import os
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from sketchtrack.options import check_number
from sketchtrack.sequences.drawing.figures import save_figure
from sketchtrack.sequences.measurements.arena import arena_picture
from sketchtrack.sequences.measurements.calibration import Calibration
from sketchtrack.sequences.measurements.drift import Drift, measure_drift
from sketchtrack.sequences.measurements.figures import ArenaFigures
from sketchtrack.sequences.measurements.kinematics import Kinematics, measure
from sketchtrack.sequences.measurements.tables import TABLES, RecordingTables, write_tables
from sketchtrack.sequences.measurements.zones import Zone, check_names, read_zones
from sketchtrack.sequences.opening import open_source
from sketchtrack.sequences.output_folders import filling
from sketchtrack.sequences.sources.source import DEFAULT_FPS, Recording
from sketchtrack.sequences.text_table import read_text
from sketchtrack.sequences.tracks.sidecar import TrackInfo, sidecar_path
from sketchtrack.sequences.tracks.stored import ProgressCallback, StoredTracks, TracksOrPath, no_progress

_FIGURES = {"trajectory": ArenaFigures.trajectory, "heatmap": ArenaFigures.heat_map, "speed": ArenaFigures.speed}
_SUFFIXES = (".png", ".pdf")
_DPI = 300
_STEPS_A_FILE = 2 + len(_FIGURES)
_HEAD_CHARACTERS = 4096


def analyse(
    tracks: TracksOrPath | Iterable[TracksOrPath],
    out: str | Path,
    calibration: Calibration | None = None,
    *,
    zones: Sequence[Zone] | str | Path = (),
    source: str | Path | None = None,
    ids: Collection[int] | None = None,
    point: str = "centre",
    cutoff: float | None = None,
    min_speed: float = 0.0,
    fps: float | None = None,
    bin: float | None = None,
    figures: bool = True,
    force: bool = False,
    progress: ProgressCallback = no_progress,
) -> dict[str, list[Kinematics]]:
    """Write each of `TABLES`, and three figures a track file as PNG and PDF.

    Args:
        tracks: Track files, or folders of them.
        out: The folder to write into. After an error it is as it was.
        calibration: The map to real units. By default lengths are in pixels.
        zones: Polygons, or a file of them.
        source: The recording, for the arena's picture and the camera's drift. By default each sidecar names it.
        ids, point, cutoff, min_speed, fps: As for `measure`.
        bin: The length of the time bins. By default a minute, or 1,000 frames where no rate is known.
        figures: Whether to draw.
        force: Replace earlier results in `out`.
        progress: Called with the steps done and their total. It may raise to stop.

    Returns:
        Each file's targets, under its name in the tables' `file` column.
    """
    out, calibration = Path(out), calibration or Calibration()
    if bin is not None:
        check_number("--bin", bin, 1e-9, 1e12)
    zone_files = [Path(zones)] if isinstance(zones, str | Path) else []
    polygons = read_zones(zones) if isinstance(zones, str | Path) else zones
    check_names([zone.name for zone in polygons])
    files = _named([tracks] if isinstance(tracks, TracksOrPath) else tracks, zone_files)
    if source is not None and len(files) > 1:
        raise ValueError(f"--source names the recording of one track file, but there are {len(files)}")
    prefixes = _figure_prefixes(files)
    names = [f"{prefix}{kind}{suffix}" for prefix in prefixes.values() for kind in _FIGURES for suffix in _SUFFIXES]
    inputs = zone_files + [path for file in files.values() for path in (_path(file), sidecar_path(_path(file)))]
    recordings, sizes, total = {}, set(), _STEPS_A_FILE * len(files) + 1
    with filling(out, [*TABLES, *names * figures], inputs, force, kind="measurements") as draft:
        for place, (name, file) in enumerate(files.items()):
            progress(done := _STEPS_A_FILE * place, total)
            stored, drift, picture = _with_recording(StoredTracks.of(file, ids).at_rate(fps), source, figures)
            measured = measure(stored, calibration, point=point, cutoff=cutoff, min_speed=min_speed, drift=drift)
            targets = list(measured.values())
            recordings[name] = RecordingTables(targets, polygons, calibration.unit, bin, drift)
            progress(done + 1, total)
            size = (stored.info.width, stored.info.height) if stored.info else None
            sizes |= {size} - {None}
            _warn_of_recording(stored, drift, name)
            _warn_of_unseen_zones(polygons, size, name)
            own = calibration.for_pixels(stored.info.pixel_aspect if stored.info else 1.0)
            drawn = ArenaFigures(targets, own, polygons, size, picture, stored.colour)
            for step, (kind, draw) in enumerate(_FIGURES.items() if figures else (), 2):
                progress(done + step, total)
                figure = draw(drawn)
                for suffix in _SUFFIXES:
                    save_figure(figure, draft / f"{prefixes[name]}{kind}{suffix}", _DPI)
        write_tables(draft, recordings)
        progress(total, total)
    if len(sizes) > 1 and (polygons or calibration.unit != "px"):
        warnings.warn("the recordings differ in size, yet one calibration and set of zones served all", stacklevel=1)
    return {name: recording.targets for name, recording in recordings.items()}


def _with_recording(
    stored: StoredTracks, source: str | Path | None, figures: bool
) -> tuple[StoredTracks, Drift | None, np.ndarray | None]:
    """What the recording adds, if it can be had: facts that the sidecar lacks, its drift, and the arena's picture."""
    if source is None and not stored.finds_source():
        if figures:
            warnings.warn(
                f"the figures of {stored.path} have no picture of the arena; --source gives one", stacklevel=1
            )
        return stored, None, None
    try:
        opened = stored.open_source(source)
    except ValueError as fault:
        if figures or source is not None:
            raise
        warnings.warn(f"{fault}, so the camera's motion is not checked", stacklevel=1)
        return stored, None, None
    with opened:
        recording, info = opened.source, stored.info
        assert isinstance(recording, Recording)
        if info is None:
            info = TrackInfo(recording.name, recording.width, recording.height, recording.fps)
        if info.time_origin is None:  # an earlier release's sidecar, or none
            with open_source(recording.name, channel=recording.channel) as plain:
                is_assumed = plain.source.time_origin == "assumed" and info.fps == DEFAULT_FPS
            origin = "assumed" if is_assumed and stored.info else None
            info = replace(info, pixel_aspect=recording.pixel_aspect, time_origin=origin)
        picture = arena_picture(recording, stored.rows) if figures else None
        return replace(stored, info=info), measure_drift(recording, stored.rows), picture


def _warn_of_recording(stored: StoredTracks, drift: Drift | None, name: str) -> None:
    if not stored.has_known_rate:
        warnings.warn(f"{name} has no frame rate, so its times are in frames; --fps gives seconds", stacklevel=1)
    if drift and not drift.is_followed:
        warnings.warn(f"the camera of {name} seems to move, and its motion counts as the targets'", stacklevel=1)
    elif drift and drift.shift:
        warnings.warn(f"the picture of {name} moves by {drift.shift:.0f} pixels; that is taken out", stacklevel=1)


def _warn_of_unseen_zones(zones: Sequence[Zone], size: tuple[int, int] | None, name: str) -> None:
    for zone in zones:
        if size and not zone.polygon.intersects(shapely.box(0, 0, *size)):
            where = f"lies outside the {size[0]}x{size[1]} frames of {name}"
            warnings.warn(f"zone {zone.name!r} {where}; zones are given in pixels", stacklevel=1)


def _named(given: Iterable[TracksOrPath], others: list[Path]) -> dict[str, TracksOrPath]:
    """Each track file once, under its path from the folder that holds them all."""
    files: dict[Path, TracksOrPath] = {}
    for item in given:
        for file in _track_files_in(_path(item), others) if _path(item).is_dir() else [item]:
            files[Path(os.path.abspath(_path(file)))] = file  # noqa: PTH100 (a link keeps its own name)
    if not files:
        raise ValueError("name at least one track file")
    root = os.path.commonpath([path.parent for path in files])
    return {path.relative_to(root).as_posix(): file for path, file in files.items()}


def _track_files_in(folder: Path, others: list[Path]) -> list[Path]:
    found = []
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() != ".csv" or path.name.startswith(".") or any(map(path.samefile, others)):
            continue
        head = read_text(path)[:_HEAD_CHARACTERS].lower()
        if "keyframe" in head or sidecar_path(path).exists():
            found.append(path)
        elif path.name not in TABLES and not path.name.endswith("starts.csv"):
            warnings.warn(f"{path} is not a track file, and is left out", stacklevel=1)
    if not found:
        raise ValueError(f"{folder} holds no track files")
    return found


def _figure_prefixes(names: Collection[str]) -> dict[str, str]:
    """Nothing for a lone track file, and otherwise its name."""
    return {name: f"{Path(name.replace('/', '-')).stem}-" * (len(names) > 1) for name in names}


def _path(tracks: TracksOrPath) -> Path:
    return tracks.path if isinstance(tracks, StoredTracks) else Path(tracks)
