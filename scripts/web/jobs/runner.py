"""Doing one long piece of work at a time in the background, with progress and a way to stop."""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sketchtrack.cli.web.wording import in_page_words
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.outputs import drafting

_WAIT_SECONDS = 0.05


class JobResult(NamedTuple):
    file: Path | None = None  # to download
    note: str = ""


class Job:
    """`work` is given the job. `mark` lets the tab that asked know it again after a reload."""

    def __init__(self, number: int, name: str, mark: str, work: Callable[["Job"], JobResult]) -> None:
        self.number, self.name, self._mark = number, name, mark
        self.state: Literal["running", "done", "failed", "stopped"] = "running"
        self.result, self._share = JobResult(), 0.0
        self._files, self._stopping = ExitStack(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=(work,), name="sketchtrack job", daemon=True)
        self._thread.start()

    def described(self) -> dict[str, Any]:
        state, (file, note) = self.state, self.result
        facts = {"number": self.number, "name": self.name, "mark": self._mark, "share": self._share}
        return facts | {"state": state, "file": file.name if file else "", "note": note}

    def progress(self, done: float, total: float) -> None:
        if self._stopping.is_set():
            raise CancelledError
        self._share = done / max(total, 1)

    def wait_for_tracking(self, project: Project) -> None:
        """Have all that is pending tracked."""
        name, self.name, retracker = self.name, "Tracking the rest", project.retracker
        if project.store.now.pending_count(project.frames.length):
            retracker.resume()
        while (left := retracker.progress())[0]:
            if retracker.stopped:
                raise ValueError("Tracking stopped before it was finished, so nothing was made.")
            self.progress(left[1], 1)
            self._stopping.wait(_WAIT_SECONDS)
        self.name, self._share = name, 0.0

    def new_folder(self) -> Path:
        """It lasts until the next job begins."""
        (folder := self._files.enter_context(drafting(Path(tempfile.gettempdir())))).mkdir(0o700)
        return folder

    def stop(self) -> None:
        """Stop it, or if it is over, put it away."""
        self._stopping.set()
        if self.state != "running":
            self.state = "stopped"

    def close(self) -> None:
        self.stop()
        self._thread.join()
        self._files.close()

    def _run(self, work: Callable[["Job"], JobResult]) -> None:
        try:
            self.result = work(self)
            self.state = "done"
        except CancelledError:
            self.state = "stopped"
        except Exception as fault:  # the page is waiting to hear
            self.result = JobResult(note=in_page_words(fault))
            self.state = "failed"


class Jobs:
    def __init__(self) -> None:
        self.latest: Job | None = None
        self._lock = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return bool(self.latest and self.latest.state == "running")

    def start(self, name: str, mark: str, work: Callable[[Job], JobResult]) -> None:
        with self._lock:
            if self.latest and self.is_busy:
                raise ValueError(f"“{self.latest.name}” is under way. Wait for it, or stop it.")
            self.close()
            self.latest = Job(self.latest.number + 1 if self.latest else 1, name, mark, work)

    def close(self) -> None:
        if self.latest:
            self.latest.close()
