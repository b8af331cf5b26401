import os
import subprocess

import numpy as np
import pytest

from support import BUILD, is_emulated, run_python


@pytest.fixture
def start(gpu, tmp_path):
    np.save(tmp_path / "a.npy", np.diag([3.0, 1]))
    words = [BUILD / "reams", "eigvalsh", tmp_path / "a.npy", "--device", "cuda", "--verbose"]
    return lambda cache: subprocess.Popen(
        words,
        env=os.environ | {"REAMS_CACHE_DIR": str(cache)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def compiled(process):
    printed = process.communicate()[0]
    assert process.returncode == 0 and "[1, 3]" in printed
    assert ("compile lanes" in printed) != ("load cached lanes" in printed)
    return "compile lanes" in printed


def test_concurrent_writers_leave_one_whole_entry(start, tmp_path):
    cache = tmp_path / "not/yet/there"
    assert any([compiled(process) for process in [start(cache) for _ in range(6)]])  # noqa: C419
    assert [path.suffix for path in cache.iterdir() if path.suffix != ".log"] == [".kernel"]
    assert not compiled(start(cache))


def test_a_damaged_entry_is_replaced(start, tmp_path):
    assert compiled(start(tmp_path))
    (entry,) = tmp_path.glob("*.kernel")
    whole = entry.read_bytes()
    for damaged in [b"", whole[: len(whole) // 2], whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]]:
        entry.write_bytes(damaged)
        assert compiled(start(tmp_path))
    assert not compiled(start(tmp_path))


def test_a_folder_that_cannot_be_written(start, tmp_path):
    assert compiled(start(tmp_path / "a.npy/cache"))


def test_global_scratch_stands_in_for_a_small_chip(gpu):
    if not is_emulated():
        pytest.skip("only the emulator's shared memory can be shrunk")
    code = """
import numpy as np, reams
a = np.random.default_rng(0).standard_normal((7, 40, 40))
print(np.abs(reams.eigh(reams.Tensor(a, "cuda"))[0].numpy() - np.linalg.eigvalsh(a)).max())
"""
    assert float(run_python(code, EMULATOR_SHARED_LIMIT="16384")) < 1e-12
