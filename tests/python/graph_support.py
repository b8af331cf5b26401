"""Running the operations that only graphs have, by name."""

import numpy as np

from reams._frameworks import framework_of
from reams._graph import Graph, Program


def run_graph(build, *arrays, out=None):
    """`build` gets a function that adds a node, and a value for each array."""
    graph = Graph()
    inputs = [graph.input(np.dtype(a.dtype), a.shape) for a in arrays]

    def node(name, *values, **arguments):
        return graph.apply(name, list(values), arguments)[0]

    program = Program(graph, inputs, [build(node, *inputs)])
    return framework_of(arrays[0]).run(program, list(arrays), None, [out])[0]


def by_name(name, **arguments):
    """The operation as a function of arrays."""
    return lambda *arrays, out=None: run_graph(lambda node, *x: node(name, *x, **arguments), *arrays, out=out)
