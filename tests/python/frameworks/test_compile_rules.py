"""The backend's rules on PyTorch's own samples, with every node that has a rule fused."""

import itertools
import os

import pytest

if not os.environ.get("REAMS_SWEEP"):
    pytest.skip("it takes minutes: set REAMS_SWEEP=1", allow_module_level=True)
torch = pytest.importorskip("torch", "2.11")
samples = pytest.importorskip("torch.testing._internal.common_methods_invocations")

from torch._inductor.decomposition import select_decomp_table  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.utils._pytree import tree_flatten, tree_unflatten  # noqa: E402

from reams.torch._compile import choice, group, rewrite  # noqa: E402

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NAMES = """
abs acos acosh add addmm all amax amin any asin asinh atan atan2 atanh bitwise_and bitwise_not bitwise_or
bitwise_xor bmm cat ceil cholesky_inverse cholesky_solve clamp clamp_max clamp_min constant_pad_nd cos cosh
diag_embed diagonal_scatter div einsum eq exp exp2 expm1 flip floor ge gt hypot isfinite isinf isnan le
linalg.cholesky_ex linalg.cross linalg.det linalg.eigvalsh linalg.inv_ex linalg.lu_factor_ex linalg.lu_solve
linalg.qr linalg.slogdet linalg.solve_ex linalg.solve_triangular linalg.svdvals linalg.vector_norm log log10
log1p log2 logical_and logical_not logical_or logical_xor lt masked_fill matmul max maximum mean min minimum
mm mul ne neg nn.functional.relu pow reciprocal repeat roll rsqrt rsub select_scatter sigmoid sign sin sinh
slice_scatter softmax sqrt stack sub sum tan tanh trace tril var where
"""
VIEWS = "diagonal expand permute reshape select slice split split_with_sizes squeeze unbind unsqueeze view"
OPERATORS = [
    op
    for op in samples.op_db
    if op.name in (NAMES + VIEWS).split()
    and not op.variant_test_name.startswith(("trunc", "floor", "reduction_with"))
]


def with_special_values(x):
    specials = torch.tensor(
        [torch.nan, torch.inf, -torch.inf, 0, -0.0, 1, -1], dtype=x.dtype, device=x.device
    )
    return torch.where(torch.rand_like(x) < 0.5, x, specials[torch.randint(7, x.shape, device=x.device)])


@pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.formatted_name)
def test_samples(op, monkeypatch):
    monkeypatch.setattr(choice, "_count_small_matrices", lambda node: 1000)
    group.GROUPS.clear()
    for dtype in {torch.float64, torch.int64, torch.bool} & set(op.supported_dtypes(DEVICE)):
        every = list(op.sample_inputs(DEVICE, dtype))
        for sample in itertools.islice(every, 0, None, 1 + len(every) // 12):
            items, tree = tree_flatten((sample.input, sample.args, sample.kwargs))
            tensors = [x for x in items if isinstance(x, torch.Tensor)]

            def f(*given, items=items, tree=tree):
                remaining = iter(given)
                first, others, named = tree_unflatten(
                    [next(remaining) if torch.is_tensor(x) else x for x in items], tree
                )
                results = tree_flatten(op(first, *others, **named))[0]
                return [x * 1 for x in results] if op.name in VIEWS.split() else results

            fused = rewrite.fuse_graph(make_fx(f, select_decomp_table(), tracing_mode="fake")(*tensors))
            torch.testing.assert_close(fused(*tensors), f(*tensors), equal_nan=True)
            if isinstance(op, samples.UnaryUfuncInfo | samples.BinaryUfuncInfo) and dtype.is_floating_point:
                odd = [with_special_values(x) if x.is_floating_point() else x for x in tensors]
                torch.testing.assert_close(fused(*odd), f(*odd), equal_nan=True)
    assert group.GROUPS
