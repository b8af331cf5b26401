"""Workspaces and nets from Python. tests/c has their finer rules."""

import gc
import re
import sys

import numpy as np
import pytest

import reams
from every_operation import EVERY_OPERATION, as_list
from reams import Net, Step, Workspace
from support import BUILD, ROOT, assert_same_bits, is_emulated, positive_definite
from test_c_programs import output_of


def test_a_workspace_shares_numpys_memory_and_keeps_it_alive():
    a = np.ones((5, 5))
    workspace = Workspace(a=a, b=np.ones((5, 5)), c=a.T)
    gc.collect()
    net = Net(workspace, [("add", ["a", "b", "c"], "d")])
    net.run()
    assert np.array_equal(workspace["d"], np.full((5, 5), 3.0))
    a[0, 1] = 2
    np.asarray(workspace["c"])[3, 2] = 5
    net.run()
    assert a[2, 3] == 5 and np.array_equal(workspace["d"], a + 1 + a.T)
    del workspace["b"]
    assert list(workspace) == ["a", "c", "d"] and "b" not in workspace and net.device == "cpu"
    assert repr(workspace).startswith("Workspace(a: float64 (5, 5) on cpu, ")


def test_a_resize_is_seen_on_both_sides(device):
    own = reams.Tensor(np.arange(4.0), device.device)
    workspace = Workspace(a=own)
    net = Net(workspace, [("add", ["a", "a"], "b")])
    net.prepare()
    own.resize((30, 5))
    assert workspace["a"].shape == (30, 5) and net.is_stale
    workspace["a"].resize((2,))
    net.prepare()
    net.run()
    assert own.shape == (2,) and workspace["b"].numpy().tolist() == [0, 2]


def test_parameters_statuses_rebinding_and_staleness(device, rng):
    a = positive_definite(rng, (7, 3, 3), "float32")
    workspace = Workspace(a=device.put(a))
    steps = [
        Step("eigh", "a", ["_w", None], {"triangle": "upper"}, info="status"),
        Step("sum", "_w", "trace", {"axes": "-1", "keep_axes": True}),
    ]
    net = Net(workspace, steps)
    net.prepare()
    for given in [a, 2 * a]:
        workspace["a"] = device.put(given)
        net.run()
        w = reams.eigvalsh(device.put(given), "U")
        assert_same_bits(workspace["trace"].numpy(), np.asarray(reams.sum(w, -1, keepdims=True)))
    assert workspace["status"].numpy().tolist() == [0] * 7 and not net.is_stale

    workspace["a"] = device.put(a[:2])
    with pytest.raises(RuntimeError, match='stale, since "a"'):
        net.run()
    assert net.is_stale
    net.prepare()
    net.run()
    assert np.allclose(workspace["trace"].numpy()[:, 0], np.trace(a[:2], axis1=1, axis2=2))


@pytest.mark.parametrize(
    ("step", "error", "words"),
    [
        (("inv", "b", "x"), ValueError, 'step 0: inv: the workspace has no "b"'),
        (("inv", "a", "x"), reams.LinAlgError, "step 0: inv: the matrix is singular"),
        (("copy", "a", "frozen"), ValueError, "frozen is read-only"),
        (("add", ["a"] * 33, "x"), ValueError, "at most 32 inputs"),
        (("add", ["a", None], "x"), TypeError, "must be str"),
        (("scale", "a", "x", {"factor": 1j}), ValueError, "step 0: scale: the factor must suit float64"),
        (("scale", "a", "x", {"factor": [2]}), TypeError, r"step 0: scale: factor cannot be \[2\]"),
        (("matrix_norm", "a", "x", {"p": 3}), ValueError, "step 0: matrix_norm: p must be one of"),
        (("inv", "a", "x", "status"), TypeError, "step 0: inv: the parameters must be a dict"),
        (("matrix_function", "a", "x"), ValueError, "step 0: matrix_function: it needs f"),
    ],
)
def test_bad_steps(step, error, words):
    workspace = Workspace(a=np.zeros((2, 2)), frozen=np.broadcast_to(np.eye(2), (2, 2)))
    with pytest.raises(error, match=words):
        Net(workspace, [step]).run()


@pytest.mark.parametrize(
    ("operation", "parameters", "expected"),
    [
        ("matrix_norm", {"p": 2}, 4.0),
        ("matrix_norm", {"p": -np.inf}, 3.0),
        ("sum", {"axes": 0}, [3j, 4]),
        ("sum", {"axes": (0, 1), "keep_axes": np.True_}, [[4 + 3j]]),
        ("sum", {"axes": None}, 4 + 3j),
        ("scale", {"factor": 1j}, [[-3, 0], [0, 4j]]),
        ("cast", {"dtype": np.int64}, [[0, 0], [0, 4]]),
        ("matrix_rank", {"atol": 3.5}, 1),
    ],
)
def test_parameters_take_pythons_own_values(operation, parameters, expected):
    workspace = Workspace(a=np.diag([3j, 4]))
    Net(workspace, [(operation, "a", "x", parameters)]).run()
    assert_same_bits(workspace["x"].numpy(), np.asarray(expected))


def test_the_tables_defaults_are_pythons(rng):
    for name, operation in EVERY_OPERATION.items():
        function = getattr(reams, name, getattr(reams.linalg, name, None))
        if function is None or name in ("einsum", "matrix_function", "matrix_power"):  # no defaults
            continue
        inputs = operation.inputs(rng, (2,), 3, "complex128")
        if operation.takes_a_matrix:
            inputs[0] = inputs[0] + np.triu(np.full((3, 3), 0.1), 1)  # so that the triangles differ
        if name in ("svd", "qr"):
            inputs[0] = inputs[0][..., :2]
        arguments = [inputs[:2], inputs[2]] if name in ("lu_solve", "ldl_solve") else inputs
        expected = as_list(function(*arguments))
        names, results = list("abcd"[: len(inputs)]), list("wxyz"[: len(expected)])
        workspace = Workspace(dict(zip(names, inputs, strict=True)))
        Net(workspace, [(name, names, results)]).run()
        for result, value in zip(results, expected, strict=True):
            assert np.array_equal(workspace[result], value), name


def test_an_absolute_tolerance_stands_alone():
    workspace = Workspace(a=np.diag([1, 1e-20]))
    Net(workspace, [("matrix_rank", "a", "rank", {"atol": 1e-30})]).run()
    assert workspace["rank"] == reams.matrix_rank(workspace["a"], tol=1e-30) == 2


def test_the_device_is_chosen_at_the_first_run(device):
    workspace = Workspace()
    net = Net(workspace, [("add", ["a", "a"], "b")])
    with pytest.raises(ValueError, match='no "a"'):
        net.run()
    workspace["a"] = device.put(np.ones(2))
    net.run()
    assert net.device.startswith(device.device) and workspace["b"].numpy().tolist() == [2, 2]


FILTER = [
    Step("transpose", "f", "_ft"),
    Step("matmul", ["f", "p"], "_fp"),
    Step("matmul", ["_fp", "_ft"], "p"),
    Step("add", ["p", "q"], "p"),
    Step("cholesky", "p", "factor", info="definite"),
    Step("solve", ["p", "x"], "x", info="regular"),
    Step("transpose", "x", "row"),
]


def test_a_fused_net_keeps_its_names_and_statuses(device, rng):
    f, x = rng.normal(size=(3, 3)), rng.normal(size=(5, 3, 1))
    p, q = positive_definite(rng, (2, 5, 3, 3), "float64")
    p[1], q[1], q[3] = 0, 0, -99 * np.eye(3)

    def run(fuse):
        workspace = Workspace(
            {name: device.put(a.copy()) for name, a in zip("fpqx", (f, p, q, x), strict=True)}
        )
        net = Net(workspace, FILTER, fuse=fuse)
        net.run()
        net.prepare()
        net.run()
        workspace["f"] = device.put(f.T.copy())
        net.run()
        return {name: tensor.numpy() for name, tensor in workspace.items()}

    fused, plain = run(True), run(False)
    assert list(fused) == list(plain) and np.flatnonzero(fused["definite"]).tolist() == [1, 3]
    for name, wanted in plain.items():
        np.testing.assert_allclose(fused[name], wanted, rtol=1e-9, strict=True)


def test_a_fused_net_runs_as_a_fused_function_does():
    workspace = Workspace(a=np.ones((100, 2, 2)))
    reams.fuse(lambda a: a @ a + a)(workspace["a"])
    provider = reams.last_provider()
    for fuse in False, True:
        Net(workspace, [("matmul", ["a", "a"], "_b"), ("add", ["_b", "a"], "c")], fuse=fuse).run()
        assert (reams.last_provider() == provider) == fuse and (workspace["c"] == 3).all()


def test_a_fused_net_names_the_step_that_failed():
    steps = [("inv", "a", "_x"), ("cholesky", "_x", "factor")]
    with pytest.raises(reams.LinAlgError, match=r"step 1: cholesky: .*batch index \(1"):
        Net(Workspace(a=np.stack([np.eye(2), -np.eye(2)])), steps, fuse=True).run()


def test_a_fused_net_sees_writes_through_another_name():
    a = np.arange(4.0)
    workspace = Workspace(a=a, backwards=a[::-1])
    Net(workspace, [("add", ["a", "a"], "a"), ("copy", "backwards", "b")], fuse=True).run()
    assert workspace["b"].numpy().tolist() == [6, 4, 2, 0]


def test_only_arrays_go_in():
    with pytest.raises(TypeError, match="got list for 'a'"):
        Workspace(a=[1.0])
    with pytest.raises(KeyError, match="a"):
        Workspace()["a"]


@pytest.mark.parametrize("order", [40, 100, 200])
def test_a_graph_of_vendors_routines_replays(gpu, rng, order):
    if is_emulated():
        pytest.skip("the stand-ins for the vendors' libraries do not record")
    workspace = Workspace(a=gpu.put(np.zeros((3, order, order))))
    net = Net(workspace, [("matmul", ["a", "a"], "_p"), ("solve", ["_p", "a"], "x")])
    net.prepare()
    for _ in range(2):
        a = gpu.put(positive_definite(rng, (3, order, order), "float64"))
        reams.add(a, 0, out=workspace["a"])
        net.run()
        assert_same_bits(workspace["x"].numpy(), reams.solve(reams.matmul(a, a), a).numpy())


def test_the_kalman_filters_are_as_good_as_they_expect(device):
    if device.device != "cpu" and is_emulated():
        pytest.skip("its kernels cost compiles on the emulator")
    printed = output_of(BUILD / "examples/kalman", 200, device.device)
    error, expected = map(float, re.search(r"filter (\S+), expected by the filter (\S+)", printed).groups())
    assert "0 lost" in printed and 0.3 < expected < 0.5 and abs(error / expected - 1) < 0.15


def test_the_benchmark_finds_the_same_bits():
    assert (
        output_of(sys.executable, ROOT / "bench/nets.py", "--device", "cpu", "--repeats", 2).count(
            "same bits"
        )
        == 3
    )
