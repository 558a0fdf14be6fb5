import subprocess
import sys

import pytest

PROGRAM = """
import signal, sys, time
from sketchtrack.cli.interrupts import heed_interrupts

def interrupt(*_):
    signal.raise_signal(signal.SIGINT)

def in_a_finalizer():
    class Doomed:
        def __del__(self):
            interrupt()
    Doomed()

def in_a_callback_from_llvm():
    import llvmlite.binding as llvm
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("define void @f() { ret void }"), machine)
    engine.set_object_cache(getbuffer_func=interrupt)
    engine.finalize_object()

heed_interrupts()
try:
    globals()[sys.argv[1]]()
    for _ in range(1000):
        time.sleep(0.01)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize("place", ["interrupt", "in_a_finalizer", "in_a_callback_from_llvm"])
def test_ctrl_c_is_raised_where_it_can_be_caught(place):
    done = subprocess.run([sys.executable, "-c", PROGRAM, place], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (130, "")
