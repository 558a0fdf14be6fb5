"""The papers' own figures: nearest-neighbour error in percent."""

from typing import NamedTuple


class TableRow(NamedTuple):
    samples: int
    errors: tuple[float, ...]  # in the order of SML_METHODS


# Mai, Li, Tang, Bi and Zheng, "Sketch Metric Learning", Tables I and II and section IV-A.
SML_METHODS = ("SML-POLA", "POLA", "SML-ITML", "ITML", "SML-LEGO", "LEGO", "SML-TRI", "TRI", "Euclidean")
SML_TABLE = {
    "iris": TableRow(150, (2.27, 2.40, 3.53, 3.53, 3.47, 3.47, 3.13, 3.13, 3.53)),
    "climate": TableRow(540, (9.37, 9.94, 11.24, 12.06, 10.44, 11.65, 8.72, 8.28, 12.35)),
    "diabetes": TableRow(768, (38.93, 39.45, 39.71, 39.75, 39.50, 39.57, 40.09, 39.87, 39.63)),
    "waveform": TableRow(5000, (20.87, 25.89, 22.79, 25.44, 20.95, 25.29, 19.60, 21.56, 23.30)),
    "waveform_noise": TableRow(5000, (20.32, 26.81, 23.42, 26.98, 20.40, 27.09, 20.76, 22.11, 25.71)),
    "mnist": TableRow(70000, (3.10, 2.82, 2.69, 2.71, 2.89, 3.02, 3.49, 3.23, 2.79)),
}
# Of the 45 digit pairs, those on which the sketched learner matches or beats the plain one. The text gives the four
# counts without names; they are taken in the order of Table I.
DIGIT_PAIR_WINS = {"POLA": 29, "ITML": 37, "LEGO": 33, "TRI": 22}

# Chen, Liu and Fuh, "Learning Effective Image Metrics from Few Pairwise Examples", Table 1, the YaleB column.
YALEB_SAMPLES = 640
YALEB_EUCLIDEAN = 13.90
YALEB = {  # by pairs, then local and global dimensions
    (10, 2, 40): {"RCA": 10.03, "BiGL(1)": 6.78, "BiGL(2)": 5.71},
    (10, 3, 50): {"RCA": 7.81, "BiGL(1)": 3.17, "BiGL(2)": 4.45},
    (20, 2, 40): {"RCA": 5.75, "BiGL(1)": 4.54, "BiGL(2)": 3.70},
    (20, 3, 50): {"RCA": 5.01, "BiGL(1)": 2.81, "BiGL(2)": 2.81},
}
