#include "indexing.h"

static reams_value *view_of(reams_graph *graph, const reams_node *step) {
    reams_value *view = NULL;
    return reams_graph_apply(graph, step, &view, NULL) == REAMS_OK ? view : NULL;
}

static reams_value *sliced(reams_graph *graph, reams_value *x, int32_t axis, PyObject *slice) {
    const Py_ssize_t extent = reams_value_form(x)->shape[axis];
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Unpack(slice, &start, &stop, &step)) return NULL;
    const Py_ssize_t count = PySlice_AdjustIndices(extent, &start, &stop, step);
    if (count == extent && (step == 1 || count <= 1)) return x;
    return view_of(graph, &(reams_node){"slice",
                                        {x},
                                        {{"axis", NULL, axis},
                                         {"start", NULL, start < 0 ? 0 : (double)start},
                                         {"count", NULL, (double)count},
                                         {"step", NULL, (double)step}}});
}

static reams_value *selected(reams_graph *graph, reams_value *x, int32_t axis, PyObject *integer) {
    const int64_t extent = reams_value_form(x)->shape[axis], given = PyLong_AsLongLong(integer);
    const int64_t index = given < 0 ? given + extent : given;
    if (PyErr_Occurred() || index < 0 || index >= extent) return NULL;
    return view_of(graph,
                   &(reams_node){"select", {x}, {{"axis", NULL, axis}, {"index", NULL, (double)index}}});
}

/* How many axes the items leave to an ellipsis; or a negative number if they are not plain. */
static Py_ssize_t axes_passed_over(PyObject *items, int32_t ndim) {
    Py_ssize_t left = ndim, ellipses = 0;
    for (Py_ssize_t k = 0; k < PyTuple_Size(items); k++) {
        PyObject *item = PyTuple_GetItem(items, k);
        const bool takes_axis = PyLong_CheckExact(item) || PySlice_Check(item);
        if (!takes_axis && item != Py_None && item != Py_Ellipsis) return -1;
        left -= takes_axis, ellipses += item == Py_Ellipsis;
    }
    return ellipses > 1 ? -1 : left;
}

reams_value *index_plainly(reams_graph *graph, reams_value *x, PyObject *index) {
    PyObject *items = PyTuple_CheckExact(index) ? Py_NewRef(index) : PyTuple_Pack(1, index);
    const Py_ssize_t passed_over = items ? axes_passed_over(items, reams_value_form(x)->ndim) : -1;
    if (passed_over < 0) x = NULL;
    for (int32_t k = 0, axis = 0; x && k < PyTuple_Size(items); k++) {
        PyObject *item = PyTuple_GetItem(items, k);
        if (item == Py_Ellipsis)
            axis += (int32_t)passed_over;
        else if (item == Py_None)
            x = view_of(graph, &(reams_node){"insert_axis", {x}, {{"axis", NULL, axis++}}});
        else
            x = PySlice_Check(item) ? sliced(graph, x, axis++, item) : selected(graph, x, axis, item);
    }
    Py_XDECREF(items);
    return PyErr_Clear(), x;
}
