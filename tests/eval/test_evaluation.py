import csv
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from sketchtrack.eval import TrackerSpec, evaluate

FAULTY = """
import os, time
from pathlib import Path
from still import Still
class Faulty(Still):
    def __init__(self, how):
        self.how, self.count = how, 0
    def update(self, frame):
        self.count += 1
        if self.count == 30 and not Path("mended").exists():  # only the second clip is this long
            if self.how == "crash":
                os._exit(9)
            if self.how == "hang":
                Path(f"{os.getpid()}.pid").touch()
                time.sleep(60)
            raise RuntimeError("out of cheese")
        return super().update(frame)
"""


def command(*arguments):
    return [sys.executable, "-m", "sketchtrack.cli", *map(str, arguments)]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.slow
def test_one_worker_and_two_agree_and_a_second_call_reuses_every_run(clips, tmp_path):
    def run(out, workers):
        results = evaluate(clips, "sml-lego", "ope,tre,sre", tmp_path / out, workers=workers, plots=False)
        return results.reused_runs, [(s.protocol, s.runs, s.success_auc, s.precision_20px) for s in results.scores]

    reused, scores = run("one", 1)
    assert (reused, [score[1] for score in scores]) == (0, [1, 1, 5, 20, 12, 12])
    assert min(score[2] for score in scores) > 0.5
    assert run("two", 2) == (0, scores)
    assert run("one", 1) == (49, scores)
    rescored = evaluate(clips, [], boxes={"again": tmp_path / "one/boxes/sml-lego"})
    assert [score.success_auc for score in rescored.scores] == [score[2] for score in scores[:2]]


def test_failed_runs_count_as_misses_and_are_retried(clips, user_module):
    user_module("faulty", FAULTY)
    trackers = [TrackerSpec("faulty:Faulty", {"how": how}) for how in ("raise", "crash")]
    results = evaluate(clips, trackers, out="out", workers=1, plots=False)
    assert "out of cheese" in results.failures[0] and "crashed" in results.failures[1]
    for summary in results.summaries:
        assert (summary.sequences, summary.failed_runs) == (2, 1)
        assert summary.success_auc.value == results.scores[0].success_auc / 2
    assert [row["failed_runs"] for row in csv.DictReader(Path("out/scores.csv").read_text().splitlines())] == list(
        "0101"
    )
    Path("mended").touch()
    results = evaluate(clips, trackers, out="out", workers=1, plots=False)
    assert (results.failures, results.reused_runs) == ([], 2)


@pytest.mark.slow
def test_an_edited_tracker_is_run_again(clips, user_module):
    scores = []
    for shift in (0, 900):
        user_module(
            "mine", f"import still\nclass Mine(still.Still):\n def update(self, _): return {shift}, 0, 160, 120"
        )
        scores.append(evaluate(clips / "first", "mine:Mine", out="out", workers=1, plots=False).scores[0].success_auc)
    assert scores[0] > scores[1]


@pytest.mark.slow
def test_a_class_in_a_script_without_a_main_guard(clips, user_module):
    script = f"""
    from sketchtrack.eval import evaluate
    class Mine:
        def init(self, frame, box):
            self.box = box
        def update(self, frame):
            return self.box
    results = evaluate({str(clips / "first")!r}, Mine, workers=1)
    print(results.scores[0].tracker, results.failures)
    """
    user_module("script", script)
    assert subprocess.run([sys.executable, "script.py"], capture_output=True, text=True).stdout == "Mine []\n"


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("blow", ["SIGINT", "SIGKILL"])
@pytest.mark.slow
def test_an_interrupted_evaluation_leaves_no_worker_and_resumes(clips, user_module, blow):
    psutil = pytest.importorskip("psutil")
    user_module("faulty", FAULTY)
    arguments = command("eval", clips, "--tracker", "still:Still,faulty:Faulty(how=hang)", "--out", "out", "--no-plots")
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores Ctrl-C
    with subprocess.Popen([*arguments, "--workers=1"], stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            wait_for(lambda: list(Path().glob("*.pid")) and list(Path("out/runs").glob("[!.]*")))
            worker = psutil.Process(int(next(Path().glob("*.pid")).stem))
            process.send_signal(getattr(signal, blow))
            assert "Traceback" not in process.communicate(timeout=30)[1]
        finally:
            process.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    Path("mended").touch()
    trackers = ["still:Still", TrackerSpec("faulty:Faulty", {"how": "hang"})]
    assert evaluate(clips, trackers, out="out", workers=1, plots=False).reused_runs == 1


@pytest.mark.slow
def test_the_command_reports_a_failure_with_a_status(clips, user_module):
    user_module("faulty", FAULTY)
    arguments = ["--tracker", "faulty.py:Faulty", "--option", "how=raise", "--out", "out", "--no-plots", "--workers", 1]
    done = subprocess.run(command("eval", clips, *arguments), capture_output=True, text=True)
    assert done.returncode == 1
    assert "failed runs" in done.stdout
    assert "second, from frame 0: RuntimeError: out of cheese" in done.stderr
    assert Path("out/scores.csv").read_text().startswith("protocol,tracker,sequence,success_auc,precision_20px,")


def test_a_clip_too_short_for_tre_is_named(tmp_path, write_clip):
    with pytest.warns(UserWarning, match="TRE leaves out tiny"), pytest.raises(ValueError, match="nothing to score"):
        evaluate(write_clip(tmp_path / "tiny", 5), "tri", "TRE")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"trackers": "nope"}, "unknown tracker 'nope'"),
        ({"trackers": "absent:Tracker"}, "No module named 'absent'"),
        ({"trackers": "still:Moving"}, "no such class"),
        ({"trackers": "pathlib:Path"}, "no init method"),
        ({"trackers": TrackerSpec("still:Still", {"speed": 1})}, "speed"),
        ({"trackers": TrackerSpec("tri", {"speed": 1})}, "unknown option 'speed'"),
        ({"trackers": ["tri", "tri"]}, "its own name"),
        ({"protocols": "ope,xre"}, "unknown protocol 'xre'"),
        ({"workers": 0}, "workers"),
        ({"boxes": {"a": "nowhere"}}, "not a folder"),
        ({"boxes": {"a": "."}, "protocols": "TRE"}, "need the protocol OPE"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(clips, user_module, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(clips, **{"trackers": "tri", "out": "out", **arguments})
    assert not Path("out").exists()


def test_a_dict_as_pysot_gives_is_an_answer(clips, user_module):
    user_module(
        "dicts",
        """
        from still import Still
        class Pysot(Still):
            def update(self, frame):
                return {"bbox": list(self.box), "best_score": 0.25}
        """,
    )
    theirs, still = evaluate(clips, ["dicts:Pysot", "still:Still"], only="first", workers=1).scores
    assert theirs.success_auc == still.success_auc and theirs.first_run.confidences[-1] == 0.25


@pytest.mark.parametrize("body", ["return {'rectangle': self.box}", "return self.model.track(frame)"])
def test_a_tracker_that_does_not_fit_stops_the_evaluation_at_once(clips, user_module, body):
    user_module(
        "misfit", f"from still import Still\nclass Misfit(Still):\n    def update(self, frame):\n        {body}"
    )
    steps = []
    with pytest.raises(ValueError, match=r"Misfit cannot be run: .*(update\(\) must give|no attribute 'model')"):
        evaluate(clips, "misfit:Misfit", "sre", workers=1, progress=lambda *step: steps.append(step))
    assert len(steps) == 1
