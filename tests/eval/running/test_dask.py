import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from sketchtrack.eval import evaluate

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
STALLING = """
import os, pathlib, time
import sketchtrack
class Stalling:
    def init(self, frame, box):
        self.tracker, self.count = sketchtrack.create("sml-lego"), 0
        self.tracker.init(frame, box)
    def update(self, frame):
        self.count += 1
        if self.count == 10 and "STALL" in os.environ:
            pathlib.Path("stalled").touch()
            time.sleep(120)
        return self.tracker.update(frame)
"""


def appears(path, seconds=90):
    deadline = time.monotonic() + seconds
    while not (path.exists() and (path.suffix != ".json" or path.stat().st_size)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return path.exists()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_results(clips, user_module):
    user_module("stalling", STALLING)
    arguments = clips, ["stalling:Stalling", "sml-pola"], "ope,tre"
    with ExitStack() as stack:

        def start(role, *options, **variables):
            line = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(line, env=os.environ | variables))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        assert appears(Path("scheduler.json"))
        address = json.loads(Path("scheduler.json").read_text())["address"]
        start("worker", address, "--nthreads", "1", "--no-nanny")
        victim = start("worker", address, "--nthreads", "1", "--no-nanny", STALL="1")
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=90)
        killer = threading.Thread(target=lambda: appears(Path("stalled")) and victim.kill())
        killer.start()
        remote = evaluate(*arguments, scheduler=address)
        killer.join()
        assert Path("stalled").exists() and victim.wait(10) != 0

    local = evaluate(*arguments, workers=1)
    assert remote.failures == []
    for ours, theirs in zip(local.scores, remote.scores, strict=True):
        np.testing.assert_array_equal(ours.boxes, theirs.boxes)
        np.testing.assert_array_equal(ours.curves.success, theirs.curves.success)
        np.testing.assert_array_equal(ours.curves.precision, theirs.curves.precision)


def test_no_scheduler_at_the_address(clips, monkeypatch):
    monkeypatch.setattr("sketchtrack.eval.running.workers._CONNECT_SECONDS", 0.5)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="cannot reach a Dask scheduler"):
            evaluate(clips, "tri", scheduler=f"tcp://127.0.0.1:{held.getsockname()[1]}")
