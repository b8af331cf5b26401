"""What a GPU refuses, and a variable of the environment that must not cost it accuracy."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import reams
from support import (
    BUILD,
    Target,
    adjoint,
    assert_within,
    exact,
    is_emulated,
    norm,
    positive_definite,
    random,
    run_python,
)

PAST = 46341  # the least order with 2^31 elements
TOO_LARGE = "the limit is 2^31 - 1 elements"


@pytest.mark.parametrize("function", [reams.eigvalsh, reams.eigvals, reams.svdvals])
def test_a_matrix_of_2_to_the_31_elements_is_refused(gpu, function):
    with pytest.raises(ValueError, match=re.escape(TOO_LARGE)):
        function(reams.Tensor([1.0], "cuda").as_strided((PAST, PAST), (0, 0)))


@pytest.mark.parametrize(
    ("name", "shape"),
    [("inv", (PAST, PAST)), ("lu_factor", (4, 2**29)), ("qr", (2**29, 4)), ("qr", (4, 2**29))],
)
def test_so_is_one_whose_results_no_test_has_room_for(gpu, name, shape):
    words = [BUILD / "reams", "warm", name, "{}x{}".format(*shape), "--dtypes", "float32", "--device", "cuda"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 2 and TOO_LARGE in done.stderr


def check_single_precision(n, providers):
    """Runs in a process of its own. TF32 would miss the bound."""

    def near(got, expected):
        assert got.dtype in ["float32", "complex64"]
        assert_within(norm(got - expected), 4 * (8 + n**0.5) * np.finfo(got.dtype).eps * norm(expected))

    rng, gpu = np.random.default_rng(5), Target("cuda")
    for dtype in ["float32"] if is_emulated() else ["float32", "complex64"]:
        a, b = positive_definite(rng, (2, n, n), dtype), random(rng, (2, n, n), dtype)
        for provider in providers:
            reams.set_provider(provider, "cuda")
            near(gpu.run(reams.matmul, a, b), exact(a) @ b)
            near(gpu.run(reams.solve, a, b), np.linalg.solve(exact(a), b))
            near(gpu.run(reams.cholesky, a), np.linalg.cholesky(exact(a)))
            near(np.matmul(*gpu.run(reams.qr, b)), b)
            w, v = gpu.run(reams.eigh, a)
            near(v * w[:, None] @ adjoint(v), a)
            u, s, vh = gpu.run(reams.svd, b)
            near(u * s[:, None] @ vh, b)
            w, v = gpu.run(reams.eig, b)
            near(v * w[:, None], exact(b) @ v)


def test_tf32_cannot_be_forced_on_us(gpu):
    arguments = (3, ["cublas", "cusolver", "magma"]) if is_emulated() else (384, [None, "cublas", "cusolver"])
    code = f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
from test_gpu_limits import check_single_precision
check_single_precision{arguments}
"""
    run_python(code, NVIDIA_TF32_OVERRIDE="1")
