"""Workspaces and nets on PyTorch's tensors."""

import pytest
from capture import capturing

import reams
from reams import Net, Step, Workspace

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
on_each_device = pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=needs_gpu)])


@on_each_device
@pytest.mark.parametrize("prepared", [False, True])
def test_three_tensors_are_summed_and_writes_are_seen_on_both_sides(place, prepared):
    a, b, c = (torch.ones(5, 5, device=place) for _ in range(3))
    workspace = Workspace(a=a, b=b, c=reams.Tensor.from_dlpack(c).as_strided((5, 5), (5, 1)))
    net = Net(workspace, [Step("add", ["a", "b", "c"], "d")])
    if prepared:
        net.prepare()
    net.run()
    d = torch.from_dlpack(workspace["d"])
    assert d.device == a.device and bool((d == 3).all()) and d.sum().item() == 75

    c[1, 2] = 10
    reams.add(workspace["a"], 1, out=workspace["a"])
    net.run()
    assert bool((a == 2).all()) and d[1, 2].item() == 13 and d.sum().item() == 109
    d[0, 0] = -1
    assert workspace["d"].numpy()[0, 0] == -1


@on_each_device
def test_integers_that_we_fill_are_seen_by_pytorch(place):
    theirs = torch.zeros(16, dtype=torch.int64, device=place)
    workspace = Workspace(theirs=theirs, number=reams.Tensor(777, place))
    Net(workspace, [("add", ["theirs", "number"], "theirs"), ("copy", "theirs", "ours")]).run()
    ours = torch.from_dlpack(workspace["ours"])
    assert ours.dtype == torch.int64 and ours.tolist() == theirs.tolist() == [777] * 16


def test_what_cannot_be_shared_is_refused():
    with pytest.raises(ValueError, match="gradient"):
        Workspace(a=torch.ones(2, requires_grad=True))
    with pytest.raises(ValueError, match="conjugated"):
        Workspace(a=torch.ones(2, dtype=torch.complex64).conj())


@needs_gpu
def test_a_net_runs_on_the_current_stream_and_inside_a_graph():
    a = torch.eye(3, device="cuda").repeat(64, 1, 1)
    x = torch.zeros_like(a)
    net = Net(Workspace(a=a, x=x), [Step("pinv", "a", "_x", info="_status"), Step("add", ["_x", "_x"], "x")])
    net.prepare()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        a.mul_(2)
        net.run()
        assert x.sum().item() == 192

    graph = torch.cuda.CUDAGraph()
    with capturing(graph):
        a.mul_(2)
        net.run()
    for expected in [96, 48]:
        graph.replay()
        assert x.sum().item() == expected


def test_autograd_notices_what_a_net_writes():
    weight, read, written = torch.ones(2, requires_grad=True), torch.ones(2), torch.ones(2)
    net = Net(Workspace(read=read, written=written), [("add", ["read", "read"], "written")])
    sound, spoilt = (weight * read).sum(), (weight * written).sum()
    net.run()
    sound.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        spoilt.backward()


@on_each_device
@pytest.mark.parametrize("prepared", [False, True])
def test_a_net_follows_a_tensor_that_pytorch_has_moved(place, prepared):
    a, x = torch.ones(4, device=place), torch.zeros(4, device=place)
    workspace = Workspace(a=a, x=x)
    net = Net(workspace, [("add", ["a", "a"], "x")])
    if prepared:
        net.prepare()
    a.data = torch.full((4,), 3.0, device=place)
    x.resize_(2**20).resize_(4)
    net.run()
    assert x.tolist() == [6] * 4
    a.resize_(2**20)
    assert workspace["a"].shape == (2**20,) and net.is_stale == prepared
