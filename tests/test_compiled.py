"""Kernels under numba's bounds checks, and where no cache can be written."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent
EDGE_CASES = (
    "test_awkward_input.py::test_any_frame_and_box_give_finite_estimates",
    "test_awkward_input.py::test_a_target_that_slides_out_of_the_frame_is_lost",
    "test_awkward_input.py::test_odd_boxes_follow_a_pan",
    "multi/test_multi_contract.py::test_any_box_and_any_order_of_calls_give_valid_estimates",
)
KERNEL = """
import numpy as np
from sketchtrack.compiled import kernel

@kernel
def pick(values, index):
    return values[index]

print(pick(np.arange(8)[:4], 5))
"""


def python(*arguments, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "PYTEST_"))}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=inherited | variables, capture_output=True, text=True, timeout=900)


def test_bounds_are_checked_on_request_even_with_a_warm_cache(tmp_path):
    (script := tmp_path / "script.py").write_text(KERNEL)
    assert python(script).stdout == "5\n" and list(tmp_path.glob("__pycache__/*.nbi"))
    assert "IndexError" in python(script, NUMBA_BOUNDSCHECK="1").stderr


def test_no_kernel_reads_out_of_bounds_in_the_edge_cases():
    cases = [TESTS / case for case in EDGE_CASES]
    result = python("-m", "pytest", "-q", "-p", "no:cacheprovider", *cases, NUMBA_BOUNDSCHECK="1", NUMBA_OPT="1")
    assert result.returncode == 0, result.stdout[-5000:]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (script := tmp_path / "script.py").write_text(KERNEL)
    (blocked := tmp_path / "__pycache__").touch()  # a file in the folder's place stops root too
    result = python(script, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert result.stdout == "5\n", result.stderr
