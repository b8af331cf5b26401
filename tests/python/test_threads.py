"""Many callers, many threads, forks and exits, each in a new process, which must print nothing of its own."""

import importlib.util
import os
import subprocess
import sys

import pytest

PRELUDE = """
import os, signal, sys, threading, time, numpy as np
from concurrent.futures import ThreadPoolExecutor
signal.alarm(250)

def matrices(count, n):
    return np.tile(np.random.default_rng(0).random((n, n)) + n * np.eye(n), (count, 1, 1))

def inverts(a):
    x = reams.inv(a)
    ones = (x[0] * a[0].sum(axis=1)).sum(axis=1)  # NumPy's own BLAS hangs if another thread forks
    return np.abs(x - x[0]).max() == 0 and np.abs(ones - 1).max() < 1e-12

def threads():
    return int(reams.libraries("cpu")[0].detail.split()[1])

def in_a_child(trial):
    if (child := os.fork()) == 0:
        signal.alarm(100)
        os._exit(0 if trial() else 1)
    return os.waitpid(child, 0)[1] == 0
"""
HAS_MANY_CORES = len(os.sched_getaffinity(0)) >= 16


def output_of(code, imports="import reams", **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    words = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", "\n".join([PRELUDE, imports, code])]
    done = subprocess.run(words, env=inherited | environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_many_callers():
    code = f"""
reams.set_num_threads(16)
with ThreadPoolExecutor(64) as pool:
    print(all(pool.map(inverts, [matrices(32, {400 if HAS_MANY_CORES else 130})] * 64)))
"""
    assert output_of(code) == "True\n"


def test_more_callers_than_blas_has_buffers():
    code = """
reams.set_num_threads(1)
a, barrier = matrices(1, 400), threading.Barrier(300)
with ThreadPoolExecutor(300) as pool:
    print(all(pool.map(lambda _: barrier.wait() >= 0 and inverts(a), range(300))))
"""
    assert output_of(code) == "True\n"


def test_a_thousand_threads():
    code = f"reams.set_num_threads(1024); print(inverts(matrices(1024, {400 if HAS_MANY_CORES else 130})))"
    assert output_of(code) == "True\n"


def test_ctrl_c_stops_a_caller_that_waits_for_blas():
    """The other call has BLAS on two threads for some seconds, and this one needs it on one."""
    code = """
reams.set_num_threads(2)
large, small = np.random.default_rng(0).random((4000, 4000)), matrices(1, 130)
other = threading.Thread(target=reams.eigvals, args=[large], daemon=True)
other.start()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    while True:
        reams.inv(small)
except KeyboardInterrupt:
    print(other.is_alive(), flush=True)
os._exit(0)
"""
    assert output_of(code) == "True\n"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_fork_before_import():
    code = """
torch.set_num_threads(2)
torch.ones(1 << 22).exp()

def trial():
    global reams
    import reams
    w = reams.eigh(np.tile(np.diag([3.0, 1, 2]), (100_000, 1, 1))).eigenvalues
    return (w == [1, 2, 3]).all() and inverts(matrices(1, 900))

print(in_a_child(trial))
"""
    assert output_of(code, "import torch", LD_LIBRARY_PATH=library_path_without_emulator()) == "True\n"


def library_path_without_emulator():
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    return ":".join(folder for folder in folders if not folder.endswith("emulator"))


def test_fork_while_the_main_thread_works():
    """The thread that forks holds the GIL, for which the main one asks between matrices."""
    code = """
reams.set_num_threads(2)
batch, large = matrices(200, 130), matrices(1, 700)
with ThreadPoolExecutor(1) as pool:
    forks = [pool.submit(in_a_child, lambda: inverts(batch[:8]) and inverts(large)) for _ in range(8)]
    while not forks[-1].done():
        assert inverts(batch) and inverts(large)
print(all(fork.result() for fork in forks))
"""
    assert output_of(code) == "True\n"


def test_a_call_that_a_signal_handler_forks_fails_in_the_child():
    code = """
reams.set_num_threads(2)
a, children = matrices(400, 130), []
signal.signal(signal.SIGVTALRM, lambda *_: children.append(os.fork()))
signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
try:
    values = reams.svdvals(a)
except Exception as error:
    print("forked during the call" in str(error), children, flush=True)
    os._exit(0)
print(os.waitpid(children[0], 0)[1], values.min() > 100)
"""
    assert output_of(code) == "True [0]\n0 True\n"


def test_exit_while_a_daemon_works():
    code = """
def work(a):
    while True:
        reams.inv(a)

for count, n in (1, 900), (64, 300):
    threading.Thread(target=work, args=[matrices(count, n)], daemon=True).start()
time.sleep(0.3)
"""
    assert output_of(code) == ""


def test_no_thread_can_be_started():
    """After a fork OpenBLAS must start its own again, and would end the process."""
    code = """
import ctypes
libc, too_large = ctypes.CDLL(None), ctypes.create_string_buffer(128)
libc.pthread_attr_init(too_large)
libc.pthread_attr_setstacksize(too_large, ctypes.c_size_t(1 << 60))
assert libc.pthread_setattr_default_np(too_large) == 0
reams.set_num_threads(8)
print(inverts(matrices(100_000, 3)), inverts(matrices(64, 130)), inverts(matrices(1, 900)), flush=True)
in_a_child(lambda: True)
try:
    print(np.allclose(reams.det(np.eye(130)), 1))
except MemoryError as error:
    print("OPENBLAS_NUM_THREADS=1" in str(error))
"""
    for count in "1", "2":
        assert output_of(code, OPENBLAS_NUM_THREADS=count) == "True True True\nTrue\n"


def test_the_default_count():
    assert output_of("print(threads())", OMP_NUM_THREADS="5,2") == "5\n"
    one_core = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import reams"
    assert output_of("print(threads())", one_core, OMP_NUM_THREADS="") == "1\n"


def test_a_child_has_one_thread_unless_it_asks():
    code = """
def trial():
    default = threads()
    reams.set_num_threads(3)
    assert inverts(matrices(100_000, 3))
    return default == 1 and len(os.listdir("/proc/self/task")) == 3

print(inverts(matrices(100_000, 3)), in_a_child(trial), threads())
"""
    assert output_of(code, OMP_NUM_THREADS="4") == "True True 4\n"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="OpenBLAS would have one thread already")
def test_threadpoolctl_limits_the_default():
    code = """
from threadpoolctl import threadpool_limits
with threadpool_limits(1):
    print(inverts(matrices(4, 130)), threads())
print(threads())
"""
    assert output_of(code, OMP_NUM_THREADS="2") == "True 1\n2\n"


def test_the_programs_openmp_is_followed():
    imports = "import ctypes; omp = ctypes.CDLL('libgomp.so.1', ctypes.RTLD_GLOBAL); import reams"
    code = """
omp.omp_set_num_threads(3)
inside = []
omp.GOMP_parallel(ctypes.CFUNCTYPE(None)(lambda: inside.append(threads())), None, 2, 0)
print(threads(), inside)
"""
    assert output_of(code, imports) == "3 [1, 1]\n"
