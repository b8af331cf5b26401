"""The reductions in eigh and svd that keep a matrix in the registers of many blocks."""

import numpy as np
import pytest

import reams
from support import (
    FLOATING,
    ROOT,
    adjoint,
    assert_orthonormal,
    assert_same_bits,
    assert_within,
    bound,
    exact,
    hermitian,
    is_emulated,
    norm,
    random,
    run_python,
)


def assert_eigh(gpu, a):
    w, v = gpu.run(reams.eigh, a)
    assert_within(norm(exact(a) @ v - exact(v) * w[..., None, :]), bound(a) * norm(exact(a)))
    assert_orthonormal(v)
    assert_within(np.abs(gpu.run(reams.eigvalsh, a) - w).max(-1), bound(a) * np.abs(w).max(-1))


def assert_svd(gpu, a):
    u, s, vh = gpu.run(reams.svd, a, False)
    assert_within(norm(exact(u) * s[..., None, :] @ vh - a), bound(a) * norm(exact(a)))
    assert_orthonormal(u), assert_orthonormal(adjoint(vh))


def assert_both(gpu, rng, count, n, dtype):
    assert_eigh(gpu, hermitian(rng, (count, n, n), dtype))
    assert_svd(gpu, random(rng, (count, n + n // 3, n), dtype))


@pytest.mark.parametrize("dtype", FLOATING)
@pytest.mark.parametrize(("count", "n"), [(1, 145), (150, 257), (9, 515), (3, 1025), (1, 1540), (2, 2150)])
def test_each_size_of_block(gpu, count, n, dtype, rng):
    """The last has more than an H100's registers hold, as the first has for the emulator's."""
    if is_emulated() and n > 200:
        pytest.skip("slow to emulate")
    assert_both(gpu, rng, count, n, dtype)


def test_the_longest_lines(gpu, rng):
    if is_emulated():
        pytest.skip("slow to emulate")
    assert_both(gpu, rng, 1, 3111, "float32")


@pytest.mark.parametrize("dtype", FLOATING)
def test_hard_members(gpu, dtype, rng):
    """Zero, ones, diagonal, graded far below eps, of rank one near overflow, and then NaN."""
    n = 37 if is_emulated() else 300
    reams.set_provider("blocked", "cuda")
    a, grades = hermitian(rng, (7, n, n), dtype), np.logspace(0, -30, n)
    clean = gpu.run(reams.svd, a), gpu.run(reams.eigh, a)
    a[1], a[2], a[3], a[4] = 0, 1, np.diag(rng.standard_normal(n)), a[4] * grades * grades[:, None]
    a[5], a[6, -1, 0] = np.finfo(dtype).max ** 0.45, np.nan
    assert_eigh(gpu, a[:6]), assert_svd(gpu, a[:6])
    assert np.array_equal(gpu.run(reams.eigvalsh, a[3]), np.sort(a[3].diagonal().real))
    for function, before in zip([reams.svd, reams.eigh], clean, strict=True):
        after, info = gpu.run(function, a, return_info=True)
        assert info.tolist() == [0] * 6 + [-1]
        assert_same_bits(after[0][0], before[0][0]), assert_same_bits(after[1][0], before[1][0])


@pytest.mark.parametrize(
    "setting", [{"EMULATOR_MULTIPROCESSORS": "6"}, {"EMULATOR_COOPERATES": "0"}], ids=str
)
def test_other_cards(gpu, setting):
    if not is_emulated():
        pytest.skip("only the emulator's card can be set")
    code = f"""
import sys; sys.path.insert(0, "{ROOT}/tests/python")
import numpy as np, reams, support, test_resident as t
gpu, rng = support.Target("cuda"), np.random.default_rng(0)
t.assert_both(gpu, rng, 1, 140, "complex64")
print(*(event.name for event in reams.events("cuda")))"""
    events = run_python(code, **setting)
    is_resident = [name in events for name in ["tridiagonalize", "bidiagonalize"]]
    assert is_resident == 2 * ["EMULATOR_COOPERATES" not in setting]
