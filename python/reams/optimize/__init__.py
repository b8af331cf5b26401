"""Nonlinear least squares. The model is traced, so it needs no Jacobian, and work runs on the arrays' device.

`curve_fit` and `least_squares` are SciPy's, with batch axes in front: see docs/fits.md. `Problem` is
for one large, sparse problem.
"""

from ._fit_curves import FitError, curve_fit
from ._fit_residuals import OptimizeResult, least_squares
from ._problem import Problem
from ._problem_summary import Seconds, Step, Summary
from ._problem_variables import Blocks, Variables

__all__ = [
    "Blocks",
    "FitError",
    "OptimizeResult",
    "Problem",
    "Seconds",
    "Step",
    "Summary",
    "Variables",
    "curve_fit",
    "least_squares",
]
