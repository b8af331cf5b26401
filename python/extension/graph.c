/* Graphs, as capsules that reams/_graph.py wraps. A value is (capsule, dtype, shape). */
#include "graph.h"

#include "request.h"
#include "torch.h"

static const char GRAPH[] = "reams graph", VALUE[] = "reams value";

static void free_graph(PyObject *capsule) { reams_graph_release(PyCapsule_GetPointer(capsule, GRAPH)); }

int to_graph(PyObject *capsule, void **out) { return (*out = PyCapsule_GetPointer(capsule, GRAPH)) != NULL; }
int to_value(PyObject *value, void **out) {
    PyObject *capsule = PyTuple_GetItem(value, 0);
    return capsule && (*out = PyCapsule_GetPointer(capsule, VALUE)) != NULL;
}

/* ---- Lists of values, in which None is NULL ---- */

static bool read_values(PyObject *list, reams_value **values) {
    for (Py_ssize_t k = 0; k < PyList_Size(list) && !PyErr_Occurred(); k++) {
        PyObject *item = PyList_GetItem(list, k);
        values[k] = NULL;
        if (item != Py_None) to_value(item, (void **)&values[k]);
    }
    return !PyErr_Occurred();
}

reams_value **array_of_values(PyObject *list, Py_ssize_t more) {
    Py_ssize_t count = PyList_Size(list);
    reams_value **values =
        count < 0 ? NULL : (reams_value **)PyMem_Calloc((size_t)(count + more), sizeof(reams_value *));
    if (values && read_values(list, values)) return values;
    if (!PyErr_Occurred()) PyErr_NoMemory();
    PyMem_Free((void *)values);
    return NULL;
}

PyObject *value_object(reams_value *value) {
    const reams_form *form = reams_value_form(value);
    if (!form) Py_RETURN_NONE;
    PyObject *capsule = PyCapsule_New(value, VALUE, NULL), *dtype = PyLong_FromLong(form->dtype),
             *shape = tuple_of(form->ndim, form->shape);
    PyObject *all = capsule && dtype && shape ? PyTuple_Pack(3, capsule, dtype, shape) : NULL;
    Py_XDECREF(capsule), Py_XDECREF(dtype), Py_XDECREF(shape);
    return all;
}

PyObject *list_of_values(reams_status status, Py_ssize_t count, reams_value *const *values) {
    PyObject *list = status == REAMS_OK ? PyList_New(count) : raise_status(status);
    for (Py_ssize_t k = 0; list && k < count; k++) {
        PyObject *item = value_object(values[k]);
        if (!item || PyList_SetItem(list, k, item)) Py_CLEAR(list);
    }
    return list;
}

bool read_subgraph(PyObject *inputs, PyObject *outputs, reams_subgraph *f) {
    *f = (reams_subgraph){(int32_t)PyList_Size(inputs), array_of_values(inputs, 0)};
    if (f->inputs) f->output_count = (int32_t)PyList_Size(outputs), f->outputs = array_of_values(outputs, 0);
    return f->outputs;
}

void release_subgraph(const reams_subgraph *f) {
    PyMem_Free((void *)f->inputs), PyMem_Free((void *)f->outputs);
}

/* ---- Graphs ---- */

static PyObject *graph_new(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    reams_graph *graph = NULL;
    reams_status status = reams_graph_new(&graph);
    PyObject *capsule = status == REAMS_OK ? PyCapsule_New(graph, GRAPH, free_graph) : raise_status(status);
    if (!capsule) reams_graph_release(graph);
    return capsule;
}

static PyObject *graph_input(PyObject *module, PyObject *args) {
    (void)module;
    reams_graph *graph = NULL;
    reams_value *input = NULL;
    PyObject *extents = NULL;
    reams_form form;
    if (!PyArg_ParseTuple(args, "O&iO", to_graph, &graph, &form.dtype, &extents)) return NULL;
    form.ndim = read_extents(extents, form.shape);
    if (form.ndim < 0) return NULL;
    reams_status status = reams_graph_input(graph, form.dtype, form.ndim, form.shape, &input);
    return status == REAMS_OK ? value_object(input) : raise_status(status);
}

/* Takes a graph and a list of arrays. Gives an input of the form of each, or None unless they are all
 * ordinary tensors of PyTorch's. */
static PyObject *graph_inputs_for(PyObject *module, PyObject *args) {
    (void)module;
    reams_graph *graph = NULL;
    PyObject *arrays = NULL;
    reams_form form;
    if (!PyArg_ParseTuple(args, "O&O!", to_graph, &graph, &PyList_Type, &arrays)) return NULL;
    for (Py_ssize_t k = 0; k < PyList_Size(arrays); k++)
        if (!is_torch_tensor(PyList_GetItem(arrays, k))) Py_RETURN_NONE;
    PyObject *inputs = PyList_New(0);
    for (Py_ssize_t k = 0; inputs && k < PyList_Size(arrays); k++) {
        reams_value *input = NULL;
        if (!read_torch_form(PyList_GetItem(arrays, k), &form)) return Py_DECREF(inputs), Py_NewRef(Py_None);
        const reams_status status = reams_graph_input(graph, form.dtype, form.ndim, form.shape, &input);
        inputs = append(inputs, status == REAMS_OK ? value_object(input) : raise_status(status));
    }
    return inputs;
}

reams_status apply_node(reams_graph *graph, const reams_node *step, int wanted, reams_value **results) {
    const reams_operation *listed = wanted > 1 ? reams_find_operation(step->operation) : NULL;
    reams_value **info = listed && wanted > listed->output_count ? &results[listed->output_count] : NULL;
    return reams_graph_apply(graph, step, results, info);
}

static PyObject *graph_apply(PyObject *module, PyObject *args) {
    (void)module;
    reams_graph *graph = NULL;
    reams_node step = {0};
    PyObject *inputs = NULL, *arguments = NULL;
    int wanted = 0, count = 0;
    if (!PyArg_ParseTuple(args, "O&sO!Oi", to_graph, &graph, &step.operation, &PyList_Type, &inputs,
                          &arguments, &wanted) ||
        !limit_inputs(step.operation, PyList_Size(inputs)) || !read_values(inputs, step.inputs) ||
        read_arguments(step.operation, arguments, step.arguments) < 0)
        return NULL;
    reams_value *results[MOST_RESULTS + 1] = {0};
    reams_status status = apply_node(graph, &step, wanted, results);
    while (results[count]) count++;
    return list_of_values(status, count, results);
}

/* Takes whether to go forward, the subgraph's inputs and outputs, and the tangents or cotangents, or None. */
static PyObject *graph_differentiate(PyObject *module, PyObject *args) {
    (void)module;
    reams_graph *graph = NULL;
    PyObject *inputs = NULL, *outputs = NULL, *seeds = NULL, *list = NULL;
    int is_forward = 0;
    if (!PyArg_ParseTuple(args, "O&pOOO", to_graph, &graph, &is_forward, &inputs, &outputs, &seeds))
        return NULL;
    reams_subgraph f;
    bool is_read = read_subgraph(inputs, outputs, &f);
    const int32_t given = is_forward ? f.input_count : f.output_count,
                  found = f.input_count + f.output_count - given;
    reams_value **values =
        is_read ? array_of_values(seeds == Py_None ? outputs : seeds, given + found) : NULL;
    if (values) {
        reams_status status = (is_forward ? reams_graph_jvp : reams_graph_vjp)(
            graph, &f, seeds == Py_None ? NULL : values, values + given);
        list = list_of_values(status, found, values + given);
    }
    PyMem_Free((void *)values), release_subgraph(&f);
    return list;
}

/* Takes the step's inputs and outputs, the count of carries, the first carries and the sequences in one list,
 * the length, and whether to go backwards. */
static PyObject *graph_scan(PyObject *module, PyObject *args) {
    (void)module;
    reams_graph *graph = NULL;
    PyObject *inputs = NULL, *outputs = NULL, *given = NULL, *list = NULL;
    reams_scan scan = {{0}};
    if (!PyArg_ParseTuple(args, "O&OOiOLp", to_graph, &graph, &inputs, &outputs, &scan.carry_count, &given,
                          &scan.length, &scan.reverse))
        return NULL;
    reams_value **values =
        read_subgraph(inputs, outputs, &scan.step) ? array_of_values(given, scan.step.output_count) : NULL;
    if (values) {
        reams_value **results = values + PyList_Size(given);
        scan.initial = values, scan.sequences = values + scan.carry_count;
        list = list_of_values(reams_graph_scan(graph, &scan, results), scan.step.output_count, results);
    }
    PyMem_Free((void *)values), release_subgraph(&scan.step);
    return list;
}

PyMethodDef graph_functions[] = {{"graph_new", graph_new, METH_NOARGS, NULL},
                                 {"graph_input", graph_input, METH_VARARGS, NULL},
                                 {"graph_inputs_for", graph_inputs_for, METH_VARARGS, NULL},
                                 {"graph_apply", graph_apply, METH_VARARGS, NULL},
                                 {"graph_differentiate", graph_differentiate, METH_VARARGS, NULL},
                                 {"graph_scan", graph_scan, METH_VARARGS, NULL},
                                 {0}};
