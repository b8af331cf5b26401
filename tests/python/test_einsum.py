import re
import string

import numpy as np
import pytest

import reams
from support import ALL_TYPES, assert_sums_agree, exact, guarded_result, oddly_strided, random


def check_einsum(target, rng, subscripts, operands):
    like = np.asarray(np.einsum(subscripts, *operands))
    expected = np.einsum(subscripts, *map(exact, operands))
    sizes = np.einsum(subscripts, *(np.abs(exact(x)) for x in operands))
    got = guarded_result(target, rng, like, reams.einsum, subscripts, *operands)
    assert_sums_agree(got, expected, sizes, 8 * len(operands))


def random_problem(rng, dtype):
    extents = {letter: rng.choice([1, 2, 3, 5] if rng.random() < 0.98 else [0]) for letter in "abcdEF"}
    batch = rng.integers(1, 4, 2 * rng.integers(2))
    terms, operands = [], []
    for _ in range(rng.integers(1, 5)):
        own = {letter: 1 if rng.random() < 0.1 else extent for letter, extent in extents.items()}
        letters = list(rng.choice(list(extents), rng.integers(5)))
        shape = [own[letter] for letter in letters]
        if len(batch) and rng.random() < 0.7:
            at = rng.integers(len(letters) + 1)
            letters.insert(at, "...")
            shape[at:at] = [1 if rng.random() < 0.2 else extent for extent in batch[rng.integers(3) :]]
        terms.append("".join(letters))
        operands.append(oddly_strided(rng, tuple(shape), dtype))
    subscripts = ",".join(terms)
    if rng.random() < 0.7:
        output = [letter for letter in extents if letter in subscripts and rng.random() < 0.5]
        subscripts += "->" + "".join(rng.permutation(output + ["..."] * ("..." in subscripts)))
    return subscripts, operands


@pytest.mark.parametrize("dtype", ALL_TYPES)
def test_random_subscripts_and_strides(device, dtype, rng):
    count = 1000 if device.device == "cpu" else 150 if dtype in ("float32", "int64") else 25
    for _ in range(count):
        check_einsum(device, rng, *random_problem(rng, dtype))


@pytest.mark.parametrize(
    "subscripts",
    [
        "ii",
        "ii->i",
        "ij->ji",
        "ij",
        "ji",
        "Ba",
        "i,j",
        "i,i",
        " i j , j k -> i k ",
        "abij,ijcd",
        "aibj,cjdi->acbd",
        "bi,bij,bj->b",
        "iij,jkk->",
        ",i",
    ],
)
def test_familiar_forms(device, subscripts, rng):
    extents = {letter: 9 + k % 3 for k, letter in enumerate(string.ascii_letters)}
    terms = subscripts.replace(" ", "").split("->")[0].split(",")
    check_einsum(
        device, rng, subscripts, [random(rng, [extents[x] for x in term], "float32") for term in terms]
    )


@pytest.mark.parametrize("count", [4, 9, 32])
def test_the_order_avoids_huge_intermediates(count):
    """Taken as written, the first two operands alone would make 8 TB."""
    tall = np.ones((1_000_000, 2)) / 1000
    letters = string.ascii_letters
    terms = [letters[k : k + 2] if k % 2 else letters[k : k + 2][::-1] for k in range(count)]
    order = [*range(0, count, 2), *range(1, count, 2)]
    result = reams.einsum(",".join(terms[k] for k in order) + "->", *[tall] * count)
    assert result == pytest.approx(2.0 ** (count // 2 + 1) * 1000 ** (count % 2))


def test_lists_of_labels(rng):
    a, b = random(rng, (2, 3, 4), "int64"), random(rng, (4, 5), "int64")
    for arguments in [(a, [..., 30, 1], b, [1, 2]), (a, [0, 1, 2], b, [2, 3], [3, 0]), (b, [1, 0])]:
        assert np.array_equal(reams.einsum(*arguments), np.einsum(*arguments))


@pytest.mark.parametrize(
    ("subscripts", "cause"),
    [
        ("i$,jk", "'$' at position 1"),
        ("ij,jé", "'é' at position 4"),
        ("i.j,jk", "'.' at position 1"),
        ("ij,jk-ik", "'-' at position 5"),
        ("......,jk", "second ellipsis"),
        ("ij,jk->i,k", "',' at position 8"),
        ("ij,jk->i->k", "follows the output"),
        ("ij,jk->z", "'z' is in the output"),
        ("ij,jk->ii", "twice"),
        ("ij", "1 input term, but there are 2 operands"),
        ("ijk,jk", '"ijk" names 3 axes, but operand 0 has shape (2, 3)'),
        ("ij,ik", "'i' of \"ij,ik\" has extent 3 in operand 1, of shape (3, 4), but 2 before"),
        ("ii,jk", "'i' of"),
        ("...,...", "'...' of"),
        ("...j,jk->k", 'needs "..."'),
        ("a" * 17 + ",jk", "limit of 16 axes"),
    ],
)
def test_errors_quote_what_is_at_fault(subscripts, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        reams.einsum(subscripts, np.ones((2, 3)), np.ones((3, 4)))


def test_too_many_operands():
    with pytest.raises(ValueError, match="at most 32 inputs, got 33"):
        reams.einsum("," * 32, *[1.0] * 33)
