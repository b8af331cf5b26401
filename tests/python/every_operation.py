"""A row for every name in the table of operations: those of operations.py, and those that have no status."""

import functools

import reams
from operations import OPERATIONS, Operation, system
from reams._dispatch import call
from support import random


def matrices(count):
    return lambda rng, batch, n, dtype: [random(rng, (*batch, n, n), dtype) for _ in range(count)]


def product_and_addend(rng, batch, n, dtype):
    return [*system(rng, batch, n, dtype), random(rng, (*batch, n, 2), dtype)]


def fractions(rng, batch, n, dtype):
    """With denominators far from zero."""
    a, b = matrices(2)(rng, batch, n, dtype)
    return [a, b + b / abs(b)]


def choices(rng, batch, n, dtype):
    return [rng.integers(2, size=(*batch, n, n)).astype(dtype), *matrices(2)(rng, batch, n, dtype)]


def by_name(name, **arguments):
    """For an operation that has no Python function with `out`."""
    return lambda *inputs, out=None: call(name, inputs, arguments, None, out)


WITHOUT_STATUS = {
    "matmul": Operation(reams.matmul, system, (3, 16)),
    "addmm": Operation(reams.addmm, product_and_addend, (3,)),
    "vecdot": Operation(by_name("vecdot"), matrices(2), (3,)),
    "matrix_power": Operation(by_name("matrix_power", p=5), matrices(1), (3,)),
    "einsum": Operation(functools.partial(reams.einsum, "...ji,...jk->...ik"), system, (3,)),
    "sum": Operation(functools.partial(reams.sum, axis=-1), matrices(1), (3,)),
    "add": Operation(reams.add, matrices(2), (3,)),
    "subtract": Operation(reams.subtract, matrices(2), (3,)),
    "multiply": Operation(reams.multiply, matrices(2), (3,)),
    "divide": Operation(reams.divide, fractions, (3,)),
    "conjugate": Operation(reams.conjugate, matrices(1), (3,)),
    "where": Operation(reams.where, choices, (3,), steps_in=(0,)),
    "vector_norm": Operation(by_name("vector_norm", axes="-1"), matrices(1), (3,)),
    "matrix_norm": Operation(by_name("matrix_norm"), matrices(1), (3,)),
    "scale": Operation(by_name("scale", factor=2.5), matrices(1), (3,)),
    "copy": Operation(by_name("copy"), matrices(1), (3,)),
    "cast": Operation(by_name("cast", dtype="complex128"), matrices(1), (3,)),
}

EVERY_OPERATION = OPERATIONS | WITHOUT_STATUS


def as_list(result):
    return list(result) if isinstance(result, tuple) else [result]


def has_status(operation):
    return operation in OPERATIONS.values()


def results_of(operation, inputs, **keywords):
    """The outputs, and then the status if there is one."""
    if not has_status(operation):
        return as_list(operation.function(*inputs, **keywords))
    result, info = operation.function(*inputs, return_info=True, **keywords)
    return [*as_list(result), info]
