"""The saved-targets format: an .npz of plain arrays, described in docs/api.md."""

import json
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.appearance.identity import DIMS, MOST_AXES
from sketchtrack.correlation.filter import HELD, RECENT
from sketchtrack.correlation.region import MOST_PATCH, NARROW_MARGIN
from sketchtrack.engine.settings import DEFAULT, Settings
from sketchtrack.engine.target import SAVED
from sketchtrack.engine.track import TargetModel
from sketchtrack.features.cells import CHANNELS, set_projection
from sketchtrack.features.colour import refresh_colours
from sketchtrack.limits import MAX_FRAME_SIDE, MAX_TARGETS
from sketchtrack.npz import read_npz, write_npz
from sketchtrack.options import changed_options, check_integer, check_number, with_options
from sketchtrack.pose import Pose, get_pose, set_pose

FORMAT_VERSION = 2
Arrays = dict[str, Any]


class Archive(NamedTuple):
    single: bool  # whether it came from `create`
    settings: Settings
    seed: int
    last_id: int
    targets: dict[int, TargetModel]


def write_targets(path: str | PathLike[str], archive: Archive) -> None:
    arrays = {f"{n}/{name}": array for n, track in archive.targets.items() for name, array in _learned(track).items()}
    header = {
        "single": archive.single,
        "options": changed_options(archive.settings, DEFAULT),
        "seed": archive.seed,
        "last_id": archive.last_id,
        "ids": list(archive.targets),
    }
    text = json.dumps(header, default=lambda value: np.asarray(value).tolist())
    write_npz(path, {"targets_version": FORMAT_VERSION, "header": text, **arrays}, compress=True)


def read_targets(path: str | PathLike[str]) -> Archive:
    arrays = read_npz(path)
    if "targets_version" not in arrays:
        raise ValueError(f"{path} does not hold saved targets")
    if (version := arrays["targets_version"].tolist()) not in (1, FORMAT_VERSION):
        raise ValueError(f"{path} has format version {version}, but this release reads {FORMAT_VERSION}; upgrade it")
    try:
        header = json.loads(str(arrays["header"]))
        if version == 1:
            _upgrade(header, arrays)
        settings, seed, ids = with_options(DEFAULT, header["options"]), header["seed"], header["ids"]
        check_integer("seed", seed, 0)
        check_integer("the number of targets", len(ids), 0, MAX_TARGETS)
        check_integer("the last id", header["last_id"], max(ids, default=0))
        if header["single"] and ids != [1]:
            raise ValueError(f"its ids are {ids}")
        targets = {number: _restored(arrays, f"{number}/", settings, seed + number - 1) for number in ids}
        return Archive(bool(header["single"]), settings, seed, header["last_id"], targets)
    except (AttributeError, KeyError, TypeError, ValueError) as fault:
        raise ValueError(f"{path} holds damaged targets: {fault}") from None


def _upgrade(header: dict[str, Any], arrays: Arrays) -> None:
    """From version 1, which has no colour bands or look-alikes, and may name tuned numbers of another engine."""
    known = {f"detection.{name}" for name in vars(DEFAULT.detection)}
    options = {name: value for name, value in header["options"].items() if "." not in name or name in known}
    header["options"] = {"centres": "sketched", "learner": "lego"} | options  # its defaults, so that nothing is dropped
    for number in header["ids"]:
        arrays[f"{number}/place"] = arrays[f"{number}/place"][:-1]
        arrays[f"{number}/usual"] = np.r_[arrays[f"{number}/usual"], 0, 0, 0]
        arrays[f"{number}/axes"] = arrays[f"{number}/axes"][:, :MOST_AXES]
        arrays |= {
            f"{number}/bands": np.zeros(()),
            f"{number}/distractors": np.zeros(0),
            f"{number}/category": np.array(-1),
        }


def _learned(track: TargetModel) -> Arrays:
    """The long-term model. The filter's moments are large, and soon gathered again."""
    own, learner = track.target.appearance, track.sketches.learner
    extractor, identity, patch = own.extractor, own.identity, (own.extractor.patch_rows, own.extractor.patch_columns)
    return {
        "place": [*get_pose(track.target.anchor), *track.frame_size],
        "category": track.target.category,
        "geometry": [extractor.side, extractor.columns, extractor.rows, *patch],
        "projection": extractor.channels.projection,
        "quantiser": [extractor.quantiser.black, extractor.quantiser.gain],
        "filters": own.filter.weights[HELD:, : own.filter.cells].reshape(-1, *patch, CHANNELS),
        "colours": own.trusted_colours.histograms,
        "bands": own.bands,
        "usual": [own.usual_score, own.trusted_lessons, own.held_frames, own.usual_bands, own.deviation, own.rival],
        "means": identity.means.reshape(2, DIMS),
        "counts": identity.counts,
        "axes": identity.axes.reshape(2, MOST_AXES, DIMS)[:, : identity.axis_count],
        "distractors": identity.distractors[: identity.distractor_count],
        "sketches": [sketch.buffer for sketch in track.sketches.sketches],
        "sketch_rows": [sketch.filled for sketch in track.sketches.sketches],
        "metric": learner.matrix[np.triu_indices(DIMS)] if learner else [],
    }


def _restored(arrays: Arrays, prefix: str, settings: Settings, seed: int) -> TargetModel:
    stored = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    for name, array in stored.items():
        if not np.isfinite(array).all():
            raise ValueError(f"{prefix}{name} is not finite")
    # The kernels check no bounds, so every size is checked here.
    side, columns, rows, down, across = stored["geometry"].tolist()
    *pose, width, height = stored["place"].tolist()
    check_number("a window's side", side, settings.window_cells, settings.window_cells)
    for cells in (columns, rows):
        check_number("a target's cells", cells, 1, side)
    for cells in (down, across):
        check_number("a patch's side", cells, 4, side - 2 * NARROW_MARGIN)
    check_number("a patch's cells", down * across, 0, MOST_PATCH)
    for pixels in (*pose[2:4], width, height):
        check_number("a size", pixels, 0.1, 8 * MAX_FRAME_SIDE)

    track = TargetModel(settings, seed)
    target, own = track.target, track.target.appearance
    extractor, identity = own.extractor, own.identity
    set_pose(target.anchor, Pose(*pose))
    target.state, target.category, track.frame_size = SAVED, int(stored["category"]), (int(width), int(height))
    extractor.side, extractor.columns, extractor.rows = side, columns, rows
    extractor.patch_rows, extractor.patch_columns = int(down) & ~1, int(across) & ~1
    extractor.quantiser.black, extractor.quantiser.gain = stored["quantiser"]
    set_projection(extractor.channels, stored["projection"])
    track.prepare(settings)
    own.filter.weights[HELD:, : own.filter.cells] = stored["filters"].reshape(-1, own.filter.cells, CHANNELS)
    own.filter.weights[RECENT], own.bands = own.filter.weights[HELD], stored["bands"]
    for colours in (own.recent_colours, own.trusted_colours):
        colours.histograms = stored["colours"]
        refresh_colours(colours)
    own.usual_score, own.trusted_lessons, own.held_frames, own.usual_bands, own.deviation, own.rival = abs(
        stored["usual"]
    )
    identity.means.reshape(2, DIMS)[:], identity.counts = stored["means"], stored["counts"]
    identity.axes.reshape(2, MOST_AXES, DIMS)[:, : identity.axis_count] = stored["axes"]
    identity.distractor_count = len(stored["distractors"])
    identity.distractors[: identity.distractor_count].reshape(-1)[:] = stored["distractors"].reshape(-1)
    for sketch, buffer, filled in zip(track.sketches.sketches, stored["sketches"], stored["sketch_rows"], strict=True):
        sketch.buffer[:], sketch.filled = buffer, int(filled) % len(buffer)
    if learner := track.sketches.learner:
        upper = np.triu_indices(DIMS)
        learner.matrix[upper] = learner.matrix.T[upper] = stored["metric"]
    return track
