"""The saved-targets format: an .npz of plain arrays, described in docs/api.md."""

import json
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.correlation.region import FeatureExtractor, Geometry
from sketchtrack.engine.appearance import Appearance
from sketchtrack.engine.saved_target import SavedTarget
from sketchtrack.engine.settings import DEFAULT, Settings
from sketchtrack.features.cells import RAW_CHANNELS
from sketchtrack.features.colour import Quantiser
from sketchtrack.lanes import lane_array
from sketchtrack.limits import MAX_FRAME_SIDE, MAX_TARGETS
from sketchtrack.npz import read_npz, write_npz
from sketchtrack.options import changed_options, check_integer, check_number, with_options
from sketchtrack.pose import Pose

FORMAT_VERSION = 1


class Archive(NamedTuple):
    single: bool  # whether it came from `create`
    settings: Settings
    seed: int
    last_id: int
    targets: dict[int, SavedTarget]


def write_targets(path: str | PathLike[str], archive: Archive) -> None:
    arrays: dict[str, Any] = {}
    for number, target in archive.targets.items():
        extractor = target.appearance.extractor
        side, columns, rows, patch_shape = extractor.geometry
        own = {
            "place": [*target.pose, *target.frame_size, target.bar],
            "geometry": [side, columns, rows, *patch_shape],
            "projection": extractor.projection,
            "quantiser": extractor.quantiser,
            **target.appearance.learned(),
        }
        arrays |= {f"{number}/{name}": array for name, array in own.items()}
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
    if (version := arrays["targets_version"].tolist()) != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}, but this release reads {FORMAT_VERSION}; upgrade it")
    try:
        header = json.loads(str(arrays["header"]))
        settings, seed, ids = with_options(DEFAULT, header["options"]), header["seed"], header["ids"]
        check_integer("seed", seed, 0)
        check_integer("the number of targets", len(ids), 0, MAX_TARGETS)
        check_integer("the last id", header["last_id"], max(ids, default=0))
        if header["single"] and ids != [1]:
            raise ValueError(f"its ids are {ids}")
        targets = {number: _target(arrays, f"{number}/", settings, seed + number - 1) for number in ids}
        return Archive(bool(header["single"]), settings, seed, header["last_id"], targets)
    except (AttributeError, KeyError, TypeError, ValueError) as fault:
        raise ValueError(f"{path} holds damaged targets: {fault}") from None


def _target(arrays: dict[str, np.ndarray], prefix: str, settings: Settings, seed: int) -> SavedTarget:
    own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    for name, array in own.items():
        if not np.isfinite(array).all():
            raise ValueError(f"{prefix}{name} is not finite")
    # The kernels check no bounds, so every size is checked here.
    side, columns, rows, down, across = own["geometry"].tolist()
    *pose, width, height, bar = own["place"].tolist()
    check_number("a window's side", side, settings.window_cells, settings.window_cells)
    for cells in (columns, rows):
        check_number("a target's cells", cells, 1, side - 8)
    for cells in (down, across):
        check_number("a patch's cells", cells, 4, side - 8)
    for pixels in (*pose[2:4], width, height):
        check_number("a size", pixels, 0.1, 8 * MAX_FRAME_SIDE)
    geometry, projection = (
        Geometry(int(side), columns, rows, (int(down) & ~1, int(across) & ~1)),
        lane_array(RAW_CHANNELS),
    )
    projection[:] = own["projection"]
    extractor = FeatureExtractor(geometry, projection, Quantiser(*own["quantiser"].tolist()), settings.region)
    appearance = Appearance(extractor, settings, seed)
    appearance.restore(own)
    return SavedTarget(appearance, Pose(*pose), (int(width), int(height)), bar, settings)
