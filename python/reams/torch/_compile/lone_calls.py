"""The factorisations that no group has taken run as under `enable`: on Reams, where that is faster."""

from typing import Any

import torch
from torch.fx import Graph

from .._gains import gains_for
from .._kernels import KERNELS
from .nodes import aten, shape_of, value_of

# Each operator, by its name in _gains.py.
_GAINS = {
    aten._linalg_eigh.default: "eigh",
    aten._linalg_svd.default: "svd",
    aten.linalg_qr.default: "qr",
    aten.linalg_cholesky_ex.default: "cholesky",
    aten.linalg_lu_factor_ex.default: "lu_factor",
    aten._linalg_det.default: "det",
    aten._linalg_slogdet.default: "det",
    aten._linalg_solve_ex.default: "solve",
    aten.linalg_inv_ex.default: "inv",
}

_library = torch.library.Library("reams_compile", "FRAGMENT")


def _define_twin(theirs: Any) -> Any:
    """It waits for the GPU. Its input's layout says whether an LU is that of the transpose."""
    name = theirs.overloadpacket.__name__
    tags = torch.Tag.needs_fixed_stride_order, torch.Tag.cudagraph_unsafe

    def run(*arguments: Any, **keywords: Any) -> Any:
        return KERNELS[name](*arguments, **keywords) or theirs(*arguments, **keywords)

    _library.define(str(theirs._schema).removeprefix("aten::"), tags=tags)
    _library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(
        f"reams_compile::{name}", lambda *given, **named: theirs(*given, **named), lib=_library
    )
    return getattr(torch.ops.reams_compile, name).default


_TWINS = {theirs: _define_twin(theirs) for theirs in _GAINS}


def take_lone_calls(graph: Graph) -> list[str]:
    """Gives their names."""
    names = []
    for node in graph.nodes:
        if node.target in _GAINS:
            a = value_of(node.args[0])
            if a.is_floating_point() and gains_for(
                _GAINS[node.target], a.is_cuda, a.dtype, shape_of(node.args[0])
            ):
                names.append(node.target.overloadpacket.__name__)
                node.target = _TWINS[node.target]
    return names
