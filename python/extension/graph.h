#pragma once
#include "extension.h"

/* Converters for "O&". */
int to_graph(PyObject *capsule, void **out);
int to_value(PyObject *value, void **out);

PyObject *value_object(reams_value *value);
PyObject *list_of_values(reams_status status, Py_ssize_t count, reams_value *const *values);

/* The list's values, and then room for `more`. PyMem_Free releases it. */
reams_value **array_of_values(PyObject *list, Py_ssize_t more);

/* From two lists of values. Release it even if this fails. */
bool read_subgraph(PyObject *inputs, PyObject *outputs, reams_subgraph *f);
void release_subgraph(const reams_subgraph *f);

/* Gives the operation's outputs; and then its status, if more results than those are wanted. */
reams_status apply_node(reams_graph *graph, const reams_node *step, int wanted, reams_value **results);

extern PyMethodDef graph_functions[];
