"""reams.torch on DTensors. With two processes, each runs this file."""

import datetime
import os
import subprocess
import sys

import pytest

import reams

torch = pytest.importorskip("torch")


def check_as_rank(rank, size, meeting):
    from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor, init_device_mesh

    rt, limit = reams.torch, datetime.timedelta(seconds=60)
    torch.distributed.init_process_group("gloo", f"file://{meeting}", limit, size, rank)
    mesh = init_device_mesh("cpu", (size,))
    torch.manual_seed(0)
    a, b = torch.randn(5, 4, 4).double() / 4 + torch.eye(4), torch.randn(5, 4, 2).double()

    def uses(a, b):
        x, status = rt.solve(a, b, return_info=True)
        factors = rt.lu_factor(a)
        return [x, status, *rt.eigh(a), rt.svdvals(b), rt.cholesky(a), rt.det(a), rt.lu_solve(*factors, b)]

    def with_gradients(function, *inputs):
        results = function(*[x.requires_grad_() for x in inputs])
        moving = [x for x in results if x.requires_grad]
        return [*results, *torch.autograd.grad(moving, inputs, [x.detach() for x in moving])]

    functions = [
        uses,
        *[torch.compile(uses, backend="aot_eager", fullgraph=True, dynamic=False)] * (size > 1),
    ]
    for whole, places, wanted in [
        ((a, b), (Replicate(), Replicate()), Replicate()),
        ((a, b), (Shard(0), Shard(0)), Shard(0)),  # in unequal parts
        ((a[0], b), (Replicate(), Shard(0)), Shard(0)),
        ((a, b), (Shard(1), Shard(2)), Replicate()),
    ]:
        expected = with_gradients(uses, *[x.clone() for x in whole])
        for function in functions:
            inputs = [distribute_tensor(x.clone(), mesh, [p]) for x, p in zip(whole, places, strict=True)]
            got = with_gradients(function, *inputs)
            assert all(isinstance(x, DTensor) for x in got) and got[0].placements == (wanted,)
            torch.testing.assert_close([x.full_tensor() for x in got], expected)
    with pytest.raises(TypeError, match="if one input is a DTensor, all must be"):
        rt.solve(distribute_tensor(a, mesh), b)
    torch.distributed.destroy_process_group()


def test_one_process(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    check_as_rank(0, 1, tmp_path / "meeting")


@pytest.mark.skipif(os.environ.get("REAMS_SWEEP") != "1", reason="a sweep")
def test_two_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    ranks = [subprocess.Popen([sys.executable, __file__, rank, tmp_path / "meeting"]) for rank in "01"]
    assert [each.wait() for each in ranks] == [0, 0]


if __name__ == "__main__":
    check_as_rank(int(sys.argv[1]), 2, sys.argv[2])
