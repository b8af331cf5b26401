#include "extension.h"

PyTypeObject *context_type;
PyObject *linalg_error;

PyObject *raise_status(reams_status status) {
    if (PyErr_Occurred()) return NULL; /* a signal's handler raised, and so stopped the call */
    PyObject *kind = PyExc_RuntimeError;
    if (status == REAMS_ERROR_ARGUMENT) kind = PyExc_ValueError;
    if (status == REAMS_ERROR_NUMERICAL || status == REAMS_ERROR_SHAPE) kind = linalg_error;
    if (status == REAMS_ERROR_MEMORY) kind = PyExc_MemoryError;
    if (status == REAMS_ERROR_FILE) kind = PyExc_OSError;
    return PyErr_Format(kind, "%s", reams_last_error());
}

void free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

PyObject *tuple_of(int32_t count, const int64_t *values) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (!item || PyTuple_SetItem(tuple, i, item)) Py_CLEAR(tuple);
    }
    return tuple;
}

int32_t read_extents(PyObject *sequence, int64_t *values) {
    Py_ssize_t count = PySequence_Size(sequence);
    if (count > REAMS_MAX_DIMS)
        PyErr_Format(PyExc_ValueError, "a tensor has 0 to %d axes, got %zd", REAMS_MAX_DIMS, count);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++) {
        PyObject *item = PySequence_GetItem(sequence, i);
        values[i] = item ? PyLong_AsLongLong(item) : 0;
        Py_XDECREF(item);
    }
    return PyErr_Occurred() ? -1 : (int32_t)count;
}

PyObject *append(PyObject *list, PyObject *item) {
    if (!item || PyList_Append(list, item)) Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

PyObject *list_of_events(const reams_event *log, int32_t count) {
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && i < count; i++)
        list = append(list, Py_BuildValue("sdd", log[i].name, log[i].delta, log[i].cumulative));
    return list;
}
