"""reams.torch, and PyTorch under `enable`, against PyTorch itself on the samples that it is tested with."""

import functools
import importlib
import os

import pytest

import reams
from every_operation import as_list

torch = pytest.importorskip("torch", "2.11")
pytest.importorskip("expecttest")  # which PyTorch's samples import
pytestmark = pytest.mark.filterwarnings("ignore")

rt = reams.torch
SWEEP = os.environ.get("REAMS_SWEEP") == "1"

# The whole list is slow to import, and adds five functions from outside torch.linalg.
LIST = "common_methods_invocations" if SWEEP else "opinfo.definitions.linalg"
op_db = importlib.import_module(f"torch.testing._internal.{LIST}").op_db
DOUBLES, SINGLES = [torch.float64, torch.complex128], [torch.float32, torch.complex64]
SAMPLES = {}


def name_of(info):
    return info.name.removeprefix("linalg.")


def is_ours(info):
    if not info.name.startswith("linalg."):
        return info.name in ("cholesky_solve", "cholesky_inverse", "logdet", "matrix_exp", "matmul")
    is_another_function = info.variant_test_name in ("grad_oriented", "singular")
    return not is_another_function and getattr(rt, name_of(info)) is not getattr(torch.linalg, name_of(info))


each_function = pytest.mark.parametrize("info", [*filter(is_ours, op_db)], ids=lambda info: info.full_name)


def samples_of(info, device, dtype):
    """Each as its tensors that have derivatives, and a call of a function on others in their places."""
    key = info.full_name, device, dtype
    if key not in SAMPLES and dtype in info.supported_dtypes(device):
        samples = list(info.sample_inputs(device, dtype, requires_grad=info.supports_autograd))
        SAMPLES[key] = [split(sample) for sample in samples[:: 1 if SWEEP else len(samples) // 7 + 1]]
    return SAMPLES.get(key, [])


def split(sample):
    given = [sample.input, *sample.args]
    places = [k for k, x in enumerate(given) if torch.is_tensor(x) and x.requires_grad]

    def call(function, *tensors):
        others = dict(zip(places, tensors, strict=True))
        return function(*[others.get(k, x) for k, x in enumerate(given)], **sample.kwargs)

    return [given[k].detach().requires_grad_() for k in places], call


def reference(info):
    """cuBLAS ranks complex pivots by modulus, where LAPACK, cuSOLVER and Reams add the sizes of the parts."""

    def with_lapacks_pivots(a, pivot=True):
        if not (pivot and a.is_complex()):
            return info.op(a, pivot=pivot)
        factors = info.op(a.cpu())
        return type(factors)([x.to(a.device) for x in factors])

    return with_lapacks_pivots if name_of(info) in ("lu", "lu_factor", "lu_factor_ex") else info.op


def determined(info, result):
    """What is left of a result without the signs and order of vectors, and those that only fill a basis."""
    name, parts = name_of(info), as_list(result)
    if name in ("eig", "eigvals") and parts[0].numel():
        order = (parts[0].real + 0.123 * parts[0].imag).argsort()
        parts = [x.take_along_dim(order if x is parts[0] else order[..., None, :], -1) for x in parts]
    if name in ("eig", "eigh"):
        return [parts[0], parts[1].abs()]
    if name == "svd":
        u, s, vh = parts
        thin = torch.arange(s.shape[-1], device=s.device)  # a slice trips PyTorch's forward mode on a GPU
        u, vh = u.index_select(-1, thin), vh.index_select(-2, thin)
        return [s, u.abs(), vh.abs(), u * s[..., None, :] @ vh]
    return parts


def smooth(info, function, call):
    """A function of the tensors whose derivatives both libraries have, and agree on."""

    def on_any_input(*tensors):
        result = call(functools.partial(info.gradcheck_wrapper, function), *tensors)
        parts = determined(info, result)[
            {"lstsq": slice(2), "lu": slice(1, 3)}.get(name_of(info), slice(None))
        ]
        return tuple(x for x in parts if x.numel() and (x.is_floating_point() or x.is_complex()))

    return on_any_input


def derivatives(function, tensors):
    """In both modes, along directions that are the same at each call."""
    generator = torch.Generator().manual_seed(0)

    def directions(models):
        return tuple(torch.randn(x.shape, dtype=x.dtype, generator=generator).to(x.device) for x in models)

    if not tensors or not (results := function(*tensors)):
        return []
    gradients = torch.autograd.grad(results, tensors, directions(results), materialize_grads=True)
    return [*gradients, *torch.func.jvp(function, tuple(tensors), directions(tensors))[1]]


def assert_close(got, expected):
    """Relative to each whole result. The samples' condition numbers reach a few thousand."""
    for x, y in zip(got, expected, strict=True):
        if not (y.is_floating_point() or y.is_complex()):
            torch.testing.assert_close(x, y, atol=0, rtol=0)
            continue
        size = max(1, y.abs().nan_to_num(posinf=0).max().item()) if y.numel() else 1
        torch.testing.assert_close(x, y, atol=1e4 * torch.finfo(y.dtype).eps * size, rtol=0)


def test_all_of_torch_linalg_is_there():
    names = {
        name
        for name in dir(torch.linalg)
        if not name.startswith("_") and callable(getattr(torch.linalg, name))
    }
    assert names | {"cholesky_solve", "cholesky_inverse", "logdet"} <= set(rt.__all__)


@each_function
def test_results(device, info):
    for dtype in DOUBLES + SINGLES if SWEEP else DOUBLES:
        for tensors, call in samples_of(info, device.device, dtype):
            ours, theirs = call(getattr(rt, name_of(info)), *tensors), call(reference(info), *tensors)
            for k, field in enumerate(getattr(theirs, "__match_args__", [])):
                assert getattr(ours, field) is ours[k]
            assert [x.shape for x in as_list(ours)] == [x.shape for x in as_list(theirs)]
            assert_close(determined(info, ours), determined(info, theirs))


@each_function
def test_first_derivatives(device, info):
    for dtype in DOUBLES:
        for tensors, call in samples_of(info, device.device, dtype)[:: 1 if SWEEP else 2]:
            ours, theirs = (smooth(info, f, call) for f in (getattr(rt, name_of(info)), reference(info)))
            assert_close(derivatives(ours, tensors), derivatives(theirs, tensors))


@pytest.mark.skipif(not SWEEP, reason="a sweep")
@each_function
def test_second_derivatives(device, info):
    for dtype in DOUBLES * (info.variant_test_name != "subgradients_at_zero"):
        for tensors, call in samples_of(info, device.device, dtype)[::3]:
            ours = smooth(info, getattr(rt, name_of(info)), call)
            if tensors and all(x.numel() for x in tensors) and ours(*tensors):
                assert torch.autograd.gradgradcheck(ours, tensors, fast_mode=True, check_fwd_over_rev=True)


@each_function
def test_enabled(device, info, monkeypatch):
    """With every call that Reams can take, whether or not it gains."""
    monkeypatch.setattr("reams.torch._kernels.gains", lambda *_: True)

    def outcome(tensors, call):
        is_lazy = name_of(info) == "svd" and device.device == "cuda"  # PyTorch's Vh is a conjugated view
        results = call(info.op, *tensors)
        layouts = [(x.shape, x.stride(), x.is_conj() and not is_lazy) for x in as_list(results)]
        return layouts, [*determined(info, results), *derivatives(smooth(info, info.op, call), tensors)]

    samples = [x for dtype in DOUBLES for x in samples_of(info, device.device, dtype)[:: 1 if SWEEP else 2]]
    expected = [outcome(*sample) for sample in samples]
    with rt.enable():
        for sample, (layouts, values) in zip(samples, expected, strict=True):
            got = outcome(*sample)
            assert got[0] == layouts
            assert_close(got[1], values)
