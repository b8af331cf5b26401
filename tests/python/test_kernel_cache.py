import os
import subprocess

import numpy as np
import pytest

from support import BUILD, is_emulated, run_python


@pytest.fixture
def start(gpu, tmp_path):
    np.save(tmp_path / "a.npy", np.diag([3.0, 1]))
    words = [BUILD / "reams", "eigvalsh", tmp_path / "a.npy", "--device", "cuda", "--verbose"]
    return lambda cache, umask=-1, **environment: subprocess.Popen(
        words,
        env=os.environ | {"REAMS_CACHE_DIR": str(cache)} | environment,
        umask=umask,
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


def mode_of(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("umask", [0, 0o022])
def test_only_its_user_has_access_whatever_the_umask(start, tmp_path, umask):
    assert compiled(start(tmp_path / "new/cache", umask))
    (entry,) = tmp_path.glob("new/cache/*.kernel")
    assert [mode_of(path) for path in [entry, *entry.parents[:2]]] == [0o600, 0o700, 0o700]


def test_the_default_folder_is_closed_and_a_named_one_left_as_it_is(start, tmp_path):
    folder = tmp_path / "reams"
    folder.mkdir()
    folder.chmod(0o777)
    assert compiled(start(folder)) and mode_of(folder) == 0o777
    (entry,) = folder.glob("*.kernel")
    entry.unlink()
    assert compiled(start("", XDG_CACHE_HOME=str(tmp_path))) and mode_of(folder) == 0o700 and entry.exists()


def test_an_entry_that_others_could_have_written_is_not_run(start, tmp_path):
    assert compiled(start(tmp_path))
    (entry,) = tmp_path.glob("*.kernel")
    entry.chmod(0o660)
    assert compiled(start(tmp_path)) and mode_of(entry) == 0o600
    if os.geteuid() == 0:  # only root can give a file away
        os.chown(entry, 1234, -1)
        assert compiled(start(tmp_path)) and entry.stat().st_uid == 0


def test_the_entries_unused_for_longest_make_room(start, tmp_path):
    names = ["0" * 16 + ".kernel.part-abcdef", *(digit * 16 + ".kernel" for digit in "3142"), "mine.kernel"]
    for day, name in enumerate(names):
        with open(tmp_path / name, "w") as file:
            file.truncate(64 << 20)
        os.utime(tmp_path / name, (0, 0 if name == "mine.kernel" else 86400 * (day + 1)))
    assert compiled(start(tmp_path))
    assert [name for name in names if (tmp_path / name).exists()] == names[2:]

    (entry,) = (path for path in tmp_path.glob("*.kernel") if path.name not in names)
    os.utime(entry, (0, 0))
    assert not compiled(start(tmp_path)) and entry.stat().st_mtime > 86400 * len(names)


def test_kernels_are_named_for_their_work(gpu, tmp_path):
    code = """
import numpy as np, reams
reams.eigh(reams.Tensor(np.eye(20, dtype="float32"), "cuda"))
reams.qr(reams.Tensor(np.eye(3, 2, dtype=complex), "cuda"))
reams.det(reams.Tensor(np.eye(9), "cuda"))
reams.add(*[reams.Tensor(np.arange(3), "cuda")] * 2)
"""
    run_python(code, REAMS_CACHE_DIR=str(tmp_path))
    binaries = b"".join(path.read_bytes() for path in tmp_path.glob("*.kernel"))
    for name in ["eigh_team_f32_32", "qr_lanes_c128_3x2", "det_team_f64_16", "add_elements_i64"]:
        assert f"reams_{name}\0".encode() in binaries


def test_global_scratch_stands_in_for_a_small_chip(gpu):
    if not is_emulated():
        pytest.skip("only the emulator's shared memory can be shrunk")
    code = """
import numpy as np, reams
a = np.random.default_rng(0).standard_normal((7, 40, 40))
print(np.abs(reams.eigh(reams.Tensor(a, "cuda"))[0].numpy() - np.linalg.eigvalsh(a)).max())
"""
    assert float(run_python(code, EMULATOR_SHARED_LIMIT="16384")) < 1e-12
