"""What a problem's solve reports."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import numpy.typing as npt


class Step(NamedTuple):
    """The state after one trial step."""

    iteration: int  # 0 is the start
    cost: float  # the least so far
    damping: float
    seconds: float  # since the solve began
    accepted: bool
    linear_iterations: int  # of conjugate gradients


class Seconds(NamedTuple):
    analysis: float
    residuals: float
    jacobians: float
    linear_solves: float
    total: float


class Summary(NamedTuple):
    """Why a solve stopped, and what took the time. Print it."""

    steps: list[Step]
    seconds: Seconds
    cost: float
    initial_cost: float
    converged: bool
    reason: str  # tolerance, stagnation, max_iterations or callback
    iterations: int
    linear_solver: str  # dense, sparse or cg
    residuals: int
    unknowns: int
    eliminated: int  # of the unknowns

    @property
    def history(self) -> npt.NDArray[np.float64]:
        """The cost at the start and after each step."""
        return np.array([step.cost for step in self.steps])

    def __repr__(self) -> str:
        *parts, total = (f"{name.replace('_', ' ')} {x:.3g} s" for name, x in self.seconds._asdict().items())
        return (
            f"cost {self.initial_cost:.7g} -> {self.cost:.7g} in {self.iterations} steps; "
            f"{'converged' if self.converged else 'not converged'}, by {self.reason}\n"
            f"{self.residuals:,} residuals, {self.unknowns:,} unknowns, {self.eliminated:,} eliminated; "
            f"{self.linear_solver} solver\n{total}: {', '.join(parts)}"
        )


Callback = Callable[[Step], object]


@contextlib.contextmanager
def progress_line(callback: Callback | None) -> Iterator[Callback | None]:
    """A callback that also keeps one line up to date, if standard error is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield callback
        return

    def show(step: Step) -> object:
        line = f"\rstep {step.iteration}: cost {step.cost:.7g}, {step.seconds:.1f} s\x1b[K"
        print(line, end="", file=sys.stderr, flush=True)
        return callback and callback(step)

    try:
        yield show
    finally:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
