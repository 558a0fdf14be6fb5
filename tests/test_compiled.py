"""Kernels under numba's bounds checks, without the compiler, and with a stale, damaged or unwritable cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sketchtrack.limits import usable_cores

TESTS = Path(__file__).parent
EDGE_CASES = (
    "test_awkward_input.py::test_any_frame_and_box_give_finite_estimates",
    "test_awkward_input.py::test_a_target_that_slides_out_of_the_frame_is_lost",
    "test_awkward_input.py::test_odd_boxes_follow_a_pan",
    "test_multi_contract.py::test_any_box_and_any_order_of_calls_give_valid_estimates",
)
KERNEL = """
import numpy as np
from sketchtrack.compiled import kernel

@kernel
def pick(values, index):
    return values[index]

print(pick(np.arange(8)[:4], 5))
"""
INNER = """
from sketchtrack.compiled import subroutine

@subroutine
def inner():
    return {}
"""
OUTER = """
from sketchtrack.compiled import frame_kernel
from sketchtrack.inner import inner

@frame_kernel
def outer():
    return inner()
"""
TWO_FRAMES = """
import numpy as np
import sketchtrack

image = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
tracker = sketchtrack.create("fast", window_cells=24, turn=False)
tracker.init(image, (20, 20, 20, 20))
print(tracker.update(np.roll(image, 1, 1)).box.x)
"""
FIRST_RUN = """
import time
from sketchtrack.scene import motion
from sketchtrack.kernels import linking, precompiling

routines = linking.reachable(*vars(motion).values())
first, last = (pick(routines, key=lambda each: each.name) for pick in (min, max))


def load_late(load=first.load):
    for _ in range(600 * WAIT):
        if last.kernel._cache.is_empty:
            time.sleep(0.1)
    load()


first.load = load_late
precompiling.load_routines(*routines)
print(len(last.kernel.stats.cache_hits), len(last.kernel.stats.cache_misses))
"""
LINKED = """
import numpy as np
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles1

@routine
def pick(values: Doubles1, index: int) -> float:
    return values[index]

@routine
def twice(values: Doubles1, index: int) -> float:
    return 2 * pick(values, index)

print(twice(np.arange(8.0)[:4], 5))
"""


def python(*arguments, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "PYTEST_"))}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=inherited | variables, capture_output=True, text=True, timeout=900)


def test_bounds_are_checked_on_request_even_with_a_warm_cache(tmp_path):
    (script := tmp_path / "script.py").write_text(KERNEL)
    assert python(script).stdout == "5\n" and list(tmp_path.glob("__pycache__/*.nbi"))
    assert "IndexError" in python(script, NUMBA_BOUNDSCHECK="1").stderr


@pytest.mark.slow
def test_no_kernel_reads_out_of_bounds_in_the_edge_cases():
    cases = [TESTS / case for case in EDGE_CASES]
    result = python("-m", "pytest", "-q", "-p", "no:cacheprovider", *cases, NUMBA_BOUNDSCHECK="1", NUMBA_OPT="1")
    assert result.returncode == 0, result.stdout[-5000:]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (script := tmp_path / "script.py").write_text(KERNEL)
    (blocked := tmp_path / "__pycache__").touch()  # a file in the folder's place stops root too
    result = python(script, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert result.stdout == "5\n", result.stderr


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_cache_is_compiled_again(tmp_path, suffix, kept):
    (script := tmp_path / "script.py").write_text(KERNEL)
    python(script)
    (file,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    whole = file.read_bytes()
    file.write_bytes(whole[: int(kept * len(whole))])
    result = python(script)
    assert (result.stdout, result.stderr) == ("5\n", "")


def test_a_kernel_is_compiled_again_when_code_that_it_inlines_changes(tmp_path):
    package = shutil.copytree(TESTS.parent / "tracker", tmp_path / "sketchtrack", ignore=lambda *_: ["__pycache__"])
    (package / "outer.py").write_text(OUTER)
    for number in (1, 22):
        (package / "inner.py").write_text(INNER.format(number))
        result = python("-c", "from sketchtrack.outer import outer; print(outer())", PYTHONPATH=str(tmp_path))
        assert result.stdout == f"{number}\n", result.stderr
        assert list(package.glob("__pycache__/outer*.nbi"))


@pytest.mark.slow
def test_the_engine_runs_without_the_compiler():
    result = python("-c", TWO_FRAMES, NUMBA_DISABLE_JIT="1")
    assert result.returncode == 0, result.stderr
    assert float(result.stdout) == pytest.approx(21, abs=1)


def test_a_routine_calls_another_from_the_cache_too_and_passes_on_its_errors(tmp_path):
    (script := tmp_path / "script.py").write_text(LINKED)
    assert [python(script).stdout for _ in range(2)] == ["10.0\n"] * 2
    assert "IndexError" in python(script, NUMBA_BOUNDSCHECK="1").stderr


@pytest.mark.skipif(usable_cores() < 2, reason="one core compiles alone")
def test_a_first_run_takes_kernels_from_the_second_process(tmp_path):
    result = python("-c", "WAIT = 1" + FIRST_RUN, NUMBA_CACHE_DIR=str(tmp_path))
    assert (result.stdout, result.stderr) == ("1 0\n", "")


def test_a_first_run_compiles_alone_when_the_second_process_cannot_start(tmp_path):
    result = python(
        "-c", "import sys; sys.executable = '/nowhere/python'; WAIT = 0" + FIRST_RUN, NUMBA_CACHE_DIR=str(tmp_path)
    )
    assert (result.stdout, result.stderr) == ("0 1\n", "")
