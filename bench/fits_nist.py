"""The 27 nonlinear regressions of NIST's Statistical Reference Datasets: their models, and a reader."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import arctan, cos, exp, pi, sin

Array = Any


def _saturation(x: Array, a: Array, b: Array) -> Array:
    return a * (1 - exp(-b * x))


def _chwirut(x: Array, a: Array, b: Array, c: Array) -> Array:
    return exp(-a * x) / (b + c * x)


def _lanczos(x: Array, *b: Array) -> Array:
    return b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x)


def _gauss(x: Array, *b: Array) -> Array:
    return b[0] * exp(-b[1] * x) + sum(b[k] * exp(-((x - b[k + 1]) ** 2) / b[k + 2] ** 2) for k in (2, 5))


def _cubics(x: Array, *b: Array) -> Array:
    return (b[0] + b[1] * x + b[2] * x**2 + b[3] * x**3) / (1 + b[4] * x + b[5] * x**2 + b[6] * x**3)


def _enso(x: Array, *b: Array) -> Array:
    waves = (12, b[1], b[2]), (b[3], b[4], b[5]), (b[6], b[7], b[8])
    return b[0] + sum(c * cos(2 * pi * x / period) + s * sin(2 * pi * x / period) for period, c, s in waves)


MODELS: dict[str, Callable[..., Array]] = {
    "Bennett5": lambda x, a, b, c: a * (b + x) ** (-1 / c),
    "BoxBOD": _saturation,
    "Chwirut1": _chwirut,
    "Chwirut2": _chwirut,
    "DanWood": lambda x, a, b: a * x**b,
    "ENSO": _enso,
    "Eckerle4": lambda x, a, b, c: a / b * exp(-0.5 * ((x - c) / b) ** 2),
    "Gauss1": _gauss,
    "Gauss2": _gauss,
    "Gauss3": _gauss,
    "Hahn1": _cubics,
    "Kirby2": lambda x, a, b, c, d, e: (a + b * x + c * x**2) / (1 + d * x + e * x**2),
    "Lanczos1": _lanczos,
    "Lanczos2": _lanczos,
    "Lanczos3": _lanczos,
    "MGH09": lambda x, a, b, c, d: a * (x**2 + x * b) / (x**2 + x * c + d),
    "MGH10": lambda x, a, b, c: a * exp(b / (x + c)),
    "MGH17": lambda x, a, b, c, d, e: a + b * exp(-x * d) + c * exp(-x * e),
    "Misra1a": _saturation,
    "Misra1b": lambda x, a, b: a * (1 - (1 + b * x / 2) ** -2),
    "Misra1c": lambda x, a, b: a * (1 - (1 + 2 * b * x) ** -0.5),
    "Misra1d": lambda x, a, b: a * b * x / (1 + b * x),
    "Nelson": lambda x, a, b, c: a - b * x[0] * exp(-c * x[1]),
    "Rat42": lambda x, a, b, c: a / (1 + exp(b - c * x)),
    "Rat43": lambda x, a, b, c, d: a / (1 + exp(b - c * x)) ** (1 / d),
    "Roszman1": lambda x, a, b, c, d: a - b * x - arctan(c / (x - d)) / pi,
    "Thurber": _cubics,
}


class Problem(NamedTuple):
    x: Array
    y: Array
    starts: Array  # (2, n)
    certified: Array
    deviations: Array


def read(folder: Path, name: str) -> Problem:
    text = (folder / f"{name}.dat").read_text()
    table = np.loadtxt(re.findall(r"^\s*b\d+ += +(\S+ +\S+ +\S+ +\S+)\s*$", text, re.M))
    y, *x = np.loadtxt(text.rpartition("\nData:")[2].splitlines()[1:]).T
    if name == "Roszman1":
        table[0, 2] %= 1  # some copies have another branch of arctan
    return Problem(np.squeeze(x), np.log(y) if name == "Nelson" else y, table[:, :2].T, *table[:, 2:].T)


def digits(found: Array, certified: Array) -> Array:
    """How many agree in the worst element along the last axis; none for NaN."""
    error = np.nan_to_num(abs(found / certified - 1).max(-1), nan=1, posinf=1)
    return -np.log10(np.clip(error, 1e-11, 1))
