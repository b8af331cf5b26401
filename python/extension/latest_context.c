#include "latest_context.h"

static struct {
    PyObject *find, *ctx;
    int32_t index;
    void *stream;
} latest;

/* Takes a function of a GPU's index, a stream's address and a lender, and forgets what the last one gave. */
static PyObject *find_contexts_with(PyObject *module, PyObject *find) {
    (void)module;
    Py_XDECREF(latest.find);
    latest.find = Py_NewRef(find);
    Py_CLEAR(latest.ctx);
    Py_RETURN_NONE;
}

PyObject *find_context(int32_t index, void *stream, PyObject *lender) {
    if (latest.ctx && latest.index == index && latest.stream == stream) return Py_NewRef(latest.ctx);
    PyObject *ctx = PyObject_CallFunction(latest.find, "iKO", index, (uintptr_t)stream, lender),
             *old = latest.ctx;
    latest.ctx = Py_XNewRef(ctx), latest.index = index, latest.stream = stream;
    Py_XDECREF(old);
    return ctx;
}

PyMethodDef latest_context_functions[] = {{"find_contexts_with", find_contexts_with, METH_O, NULL}, {0}};
