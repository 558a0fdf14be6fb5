"""From tracks to positions, speeds, distances and visits to zones, in real units."""

from sketchtrack.sequences.measurements.analysis import analyse
from sketchtrack.sequences.measurements.calibration import Calibration
from sketchtrack.sequences.measurements.kinematics import Kinematics, measure
from sketchtrack.sequences.measurements.zones import Zone, read_zones

__all__ = ["Calibration", "Kinematics", "Zone", "analyse", "measure", "read_zones"]
