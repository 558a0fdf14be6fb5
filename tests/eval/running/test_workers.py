import time

import pytest

from sketchtrack.eval.running.workers import LocalWorkers, report_progress


def test_a_job_reports_its_progress_and_ends_by_itself_on_an_interruption(tmp_path):
    def job(file):
        try:
            while True:
                report_progress(0.25)
                time.sleep(0.01)
        finally:
            file.write_text("closed")

    def watch(item, share):
        assert (item, share) == (tmp_path / "out", 0.25)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), LocalWorkers(1, grace=30) as workers:
        list(workers.finish(job, [tmp_path / "out"], watch))
    assert (tmp_path / "out").read_text() == "closed"
