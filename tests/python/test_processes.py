"""What only a new process can show: imports, first calls, forks, signals and exits."""

from pathlib import Path

from support import run_python

EVERY_CALL = f"""
import os, sys, threading, numpy as np, reams
sys.path.insert(0, {str(Path(__file__).parent)!r})
from every_operation import EVERY_OPERATION, results_of

def calls(batch, n):
    rng = np.random.default_rng(0)
    return [(operation, operation.inputs(rng, batch, n, "float32")) for operation in EVERY_OPERATION.values()]

def bits(operation, inputs, device):
    return [x.numpy().tobytes() for x in results_of(operation, [reams.Tensor(a, device) for a in inputs])]
"""


def test_importing_starts_nothing():
    code = """
import sys, reams
print({"torch", "cupy", "jax", "dask"} & set(sys.modules), "libcuda" in open("/proc/self/maps").read())
"""
    assert run_python(code) == "set() False\n"


def test_racing_first_calls(device):
    code = f"""{EVERY_CALL}
from concurrent.futures import ThreadPoolExecutor
barrier = threading.Barrier(16)

def race(call):
    barrier.wait()
    return bits(*call, "{device.device}")

starts = set()
with ThreadPoolExecutor(16) as pool:
    for call in calls((2,), 3):
        results = list(pool.map(race, [call] * 16))
        starts |= {{e for e in reams.events("{device.device}") if e.name == "start primary context"}}
        assert results == [bits(*call, "{device.device}")] * 16
print(len(starts))
"""
    assert run_python(code) == ("1\n" if device.device == "cuda" else "0\n")


def test_fork(device):
    code = f"""{EVERY_CALL}
work = calls((3000,), 3) + calls((1,), 130)
kept = reams.inv(reams.Tensor(np.eye(3, dtype="f4"), "{device.device}"))
before = [results_of(*call) for call in work]
child = os.fork()
for call, expected in zip(work, before):
    for got, wanted in zip(results_of(*call), expected):
        assert np.abs(got - wanted).max() <= 1e-2 * np.abs(wanted).max()
if child == 0:
    try:
        print(reams.inv(kept).device, flush=True)
    except RuntimeError as error:
        print(error, flush=True)
    del kept
    os._exit(0)
print(os.waitpid(child, 0)[1], reams.inv(kept).numpy().trace())
"""
    in_child, in_parent = run_python(code).splitlines()
    assert "forked" in in_child if device.device == "cuda" else in_child == "cpu"
    assert in_parent == "0 3.0"


def test_deleters_on_a_native_thread_and_at_exit(device):
    code = f"""
import ctypes, weakref, numpy as np, reams
api, libc, pointer = ctypes.pythonapi, ctypes.CDLL(None), ctypes.c_void_p
api.PyCapsule_GetPointer.restype = pointer
USED = b"used_dltensor_versioned"

def drop_on_a_native_thread(capsule):
    managed = api.PyCapsule_GetPointer(ctypes.py_object(capsule), b"dltensor_versioned")
    api.PyCapsule_SetName(ctypes.py_object(capsule), USED)
    deleter, thread = pointer.from_address(managed + 16), pointer()
    assert libc.pthread_create(ctypes.byref(thread), None, deleter, pointer(managed)) == 0
    libc.pthread_join(thread, None)

a = np.eye(3, dtype="f4")
weakref.finalize(a, print, "freed")
capsule = reams.Tensor.from_dlpack(a).__dlpack__(max_version=(1, 0))
result = reams.inv(reams.Tensor(a, "{device.device}")).__dlpack__(max_version=(1, 0))
del a
print("held")
drop_on_a_native_thread(capsule), drop_on_a_native_thread(result)
print("dropped")
until_exit = [reams.Tensor.from_dlpack(x) for x in (np.eye(3), reams.Tensor(np.eye(3), "{device.device}"))]
unconsumed = [x.__dlpack__() for x in until_exit]
"""
    assert run_python(code) == "held\nfreed\ndropped\n"


def test_ctrl_c_stops_a_long_call():
    """The whole batch would take a minute, and its last member is never reached."""
    code = """
import signal, numpy as np, reams
a = np.broadcast_to(np.random.default_rng(0).random((60, 60)), (200_000, 60, 60))
values = np.zeros((200_000, 60))
signal.signal(signal.SIGVTALRM, signal.default_int_handler)
for threads in [1, 2]:
    reams.set_num_threads(threads)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    try:
        reams.svdvals(a, out=values)
    except KeyboardInterrupt:
        print(0 < np.count_nonzero(values[:, 0]) < len(a) / 4, reams.det(2 * np.eye(2)))
"""
    assert run_python(code) == "True 4.0\n" * 2
