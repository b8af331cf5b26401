"""Dask's arrays go through lazily, chunk by chunk."""

import os

import numpy as np
import pytest

import reams
from every_operation import EVERY_OPERATION, results_of
from support import assert_within, positive_definite, random

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


def refuse_to_compute(*_, **__):
    raise AssertionError("it computed")


def assert_agrees(lazy, expected):
    (got,) = dask.compute(lazy, scheduler="synchronous")
    assert (lazy.shape, lazy.dtype) == (got.shape, got.dtype) == (expected.shape, expected.dtype)
    assert_within(np.abs(got - expected), 1e-12)


@pytest.mark.parametrize("operation", EVERY_OPERATION.values(), ids=EVERY_OPERATION)
def test_every_function_is_lazy_and_keeps_the_chunks(operation, rng):
    inputs = operation.inputs(rng, (5, 4), 3, "float64")
    with dask.config.set(scheduler=refuse_to_compute):
        results = results_of(operation, [da.from_array(a, {0: 2, 1: 3}) for a in inputs])
    for lazy, expected in zip(results, results_of(operation, inputs), strict=True):
        assert lazy.chunks[:2] == ((2, 2, 1), (3, 1))
        assert_agrees(lazy, expected)


def test_broadcasting_vectors_and_contractions(rng):
    a, b = positive_definite(rng, (6, 1, 3, 3), "float64"), random(rng, (4, 3, 2), "int64")
    for function in [
        reams.solve,
        lambda a, b: reams.solve(a, [1, 2, 3]),
        lambda a, b: reams.inv(a[0, 0]),
        lambda a, b: reams.qr(a, "r"),
        lambda a, b: reams.matmul(b[0, :, 0], a),
        lambda a, b: reams.addmm(a, b[0, :, 0], a[..., 0]),
        lambda a, b: reams.addmm(a, b, b[0, 0]),
        lambda a, b: reams.einsum("pqii,rik->rp", a, b),
        lambda a, b: reams.einsum("pq...,r...k", a[..., 0], b),
        lambda a, b: reams.multiply(a, 2),
        lambda a, b: reams.linalg.vector_norm(a, ord=0),
        lambda a, b: reams.linalg.vector_norm(a, axis=(0, 2), ord=-3),
        lambda a, b: reams.linalg.norm(a, "nuc", (-1, -2)),
        lambda a, b: reams.linalg.matrix_power(a, -2),
        lambda a, b: reams.linalg.cross(a, b[..., :1], axis=-2),
        lambda a, b: reams.linalg.trace(a),
        lambda a, b: reams.sum(a),
        lambda a, b: reams.sum(b, (0, -1), keepdims=True),
    ]:
        assert_agrees(function(da.from_array(a, {0: 4}), da.from_array(b, {0: 3})), function(a, b))


def test_mistakes_are_reported_before_anything_runs():
    a = da.ones((4, 6, 6), chunks=(2, 3, 6))
    for call, error, words in [
        (lambda: reams.inv(a), ValueError, r"inv: only the batch may be in chunks.*rechunk\(\{1: -1\}\)"),
        (lambda: reams.inv(a[:, :3]), reams.LinAlgError, r"must be square .* \(4, 3, 6\)"),
        (lambda: reams.inv(a[a[:, 0, 0] > 0]), ValueError, "compute_chunk_sizes"),
        (lambda: reams.inv(a, out=a), TypeError, "can be written"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_a_local_cluster(rng):
    distributed = pytest.importorskip("distributed")
    a = positive_definite(rng, (400, 3, 3), "float64")
    a[250] = 0
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        lazy = da.from_array(a, (50, 3, 3))
        inverse, status = dask.compute(*reams.inv(lazy, return_info=True))
        with pytest.raises(reams.LinAlgError, match="singular"):
            reams.inv(lazy).compute()
        events = client.run(lambda: (os.getpid(), [event.name for event in reams.events("cpu")])).values()
    assert all(process != os.getpid() for process, _ in events)
    assert sum(names.count("run inv") for _, names in events) >= 8
    assert np.flatnonzero(status).tolist() == [250]
    assert_within(np.abs(inverse @ a - np.eye(3))[status == 0], 1e-13)


def test_the_default_norm_spans_chunks():
    assert reams.linalg.norm(da.ones((4, 2, 2), chunks=(1, 2, 2))).compute() == 4


def test_booleans_stay_boolean_and_masks_are_refused():
    full = da.ones((4, 2, 2), dtype=bool, chunks=(2, 2, 2))
    power = reams.linalg.matrix_power(full, 33)
    assert power.dtype == bool and power.compute(scheduler="synchronous").all()
    for use in [reams.inv, reams.sum]:
        with pytest.raises(TypeError, match="lose its mask"):
            use(da.ma.masked_equal(full.astype(float), 1)).compute(scheduler="synchronous")
