"""The examples of svd and least squares, and the same operations from the command line."""

import re
import sys

import numpy as np

import reams
from support import BUILD, ROOT, assert_within, random, shared_data
from test_c_programs import output_of


def figure(printed, label):
    return float(re.search(rf"{label}: (\S+)", printed)[1])


def test_kabsch(device):
    printed = output_of(BUILD / "examples/kabsch", 200, device.device)
    assert figure(printed, "RMSD before") > 1
    assert 0.9 < figure(printed, "RMSD after") / figure(printed, "RMS of the noise") < 1


def fit_tensors(device, *files):
    return output_of(
        sys.executable, ROOT / "examples/diffusion_tensors.py", *files, "--device", device.device
    )


def test_diffusion_tensors_of_a_simulated_scan(device):
    printed = fit_tensors(device)
    assert abs(figure(printed, "median diffusivity") / (2.3e-3 / 3) - 1) < 0.02
    assert figure(printed, "mean error in direction") < 2


def test_diffusion_tensors_of_a_real_scan(device):
    printed = fit_tensors(device, shared_data("cloud/dwi_design.npy"), shared_data("cloud/dwi_signal.npy"))
    expected = np.median(np.trace(np.load(shared_data("cloud/dwi_tensors.npy")), axis1=1, axis2=2) / 3)
    assert abs(figure(printed, "median diffusivity") / expected - 1) < 1e-3


def test_the_command_line(tmp_path, rng):
    a, b = random(rng, (2, 4, 3), "float64"), random(rng, (2, 4, 3), "float64")
    square = a.swapaxes(1, 2) @ a
    for name, array in {"a": a, "b": b, "square": square}.items():
        np.save(tmp_path / f"{name}.npy", array)
    for words, expected in {
        "svd a.npy --mode thin": reams.svd(a, False)._asdict(),
        "lstsq a.npy b.npy --rcond 0.5": reams.lstsq(a, b, 0.5)._asdict(),
        "pinv a.npy": {"inverse": reams.pinv(a)},
        "matrix_rank a.npy --rtol 0.5": {"rank": reams.matrix_rank(a, rtol=0.5)},
        "cond square.npy --p -inf": {"cond": reams.cond(square, -np.inf)},
        "polar a.npy": reams.polar(a)._asdict(),
        "eig square.npy": reams.eig(square)._asdict(),
        "matrix_function square.npy --f power --p -0.5": {
            "result": reams.matrix_function(square, "power", -0.5)
        },
    }.items():
        output_of(BUILD / "reams", *words.split(), "-o", "out", "--device", "cpu", cwd=tmp_path)
        for name, wanted in expected.items():
            assert_within(np.abs(np.load(tmp_path / f"out/{name}.npy") - wanted), 0)
