"""An evaluation's output folder: what goes where, and when it may be replaced."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sketchtrack.sequences.outputs import check_outputs, write_atomically
from sketchtrack.version import __version__

FORMAT = 1
PLOT_SUFFIXES = (".png", ".pdf")

ScoreKey = tuple[str, str, str]  # protocol, tracker, sequence


def plot_kinds(attribute: str | None) -> tuple[str, ...]:
    return ("success", "precision") if attribute else ("success", "precision", "norm_precision")


@dataclass(frozen=True)
class ReportFolder:
    path: Path

    @property
    def scores(self) -> Path:
        return self.path / "scores.csv"

    @property
    def summary(self) -> Path:
        return self.path / "summary.csv"

    @property
    def latex(self) -> Path:
        return self.path / "summary.tex"

    @property
    def page(self) -> Path:
        return self.path / "report.html"

    @property
    def manifest(self) -> Path:
        return self.path / "evaluation.json"

    def boxes(self, tracker: str, sequence: str) -> Path:
        return self.path / "boxes" / _file_name(tracker) / f"{sequence}.txt"

    def submission(self, tracker: str) -> Path:
        return self.path / "submission" / _file_name(tracker)

    def archive(self, tracker: str) -> Path:
        return self.path / "submission" / f"{_file_name(tracker)}.zip"

    def plot(self, kind: str, protocol: str, attribute: str | None = None) -> tuple[Path, ...]:
        stem = "_".join(filter(None, (kind, protocol, attribute and _file_name(attribute))))
        return tuple(self.path / "plots" / f"{stem}{suffix}" for suffix in PLOT_SUFFIXES)

    def claim(
        self,
        rows: dict[ScoreKey, str],
        outputs: list[Path],
        inputs: Iterable[Path],
        facts: dict[str, object],
        force: bool,
    ) -> None:
        """Check before any work that `outputs` may be written, and record that they are this evaluation's.

        Only files that the record lists are ever replaced. Without `force`, this evaluation must also have every row
        of the one before, made from the same things.

        Args:
            rows: For each, a digest of what it is made from.
            outputs: The files to write.
            inputs: Files that are never replaced.
            facts: For the record.
            force: Whether scores may be lost.
        """
        check_outputs([*outputs, self.manifest], inputs, force=True)
        record, earlier_rows, earlier_files = self._read_manifest()
        for path in [*outputs] if record else [*outputs, self.manifest]:
            if path.exists() and path not in earlier_files:
                raise ValueError(f"{path} is no part of a report, and would be lost; move it, or choose another --out")
        is_changed = any(record.get(name, value) != value for name, value in facts.items() if name != "options")
        lost = [
            row for row, made in earlier_rows.items() if is_changed or row not in rows or made not in ("", rows[row])
        ]
        if lost and not force and self.scores.exists():
            raise ValueError(
                f"{self.path} holds a report with scores that this one would lack or change, such as {lost[0][1]}'s on "
                f"{lost[0][2]}; add --force to replace it (stored runs are kept), or choose another --out"
            )

        # A plot that is left from the report before would pass for part of this one.
        for path in earlier_files - set(outputs):
            if path == self.page or path.parent == self.path / "plots":
                path.unlink(missing_ok=True)
        ours = {*outputs, *(path for path in earlier_files if path.is_relative_to(self.path) and path.exists())}
        files = sorted(path.relative_to(self.path).as_posix() for path in ours)
        listed = {"rows": list(rows), "made_from": list(rows.values()), "files": files}
        text = json.dumps({"format": FORMAT, "version": __version__, **facts, **listed}, default=str)
        write_atomically(self.manifest, text + "\n")

    def _read_manifest(self) -> tuple[dict[str, object], dict[ScoreKey, str], set[Path]]:
        try:
            record = json.loads(self.manifest.read_bytes())
            made_from = record.get("made_from", [""] * len(record["rows"]))
            rows = dict(zip(map(tuple, record["rows"]), made_from, strict=True))
            return record, rows, {self.path / name for name in record["files"]}
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return {}, {}, set()


def _file_name(label: str) -> str:
    """The label if every system allows it as a file name, or else something like it that is still distinct."""
    plain = re.sub(r"[^\w=,+.-]+", "_", label)[:80].strip("._")
    return label if plain == label else f"{plain}-{hashlib.sha256(label.encode(errors='replace')).hexdigest()[:6]}"
