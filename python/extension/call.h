#pragma once
#include "extension.h"

/* A method of a context, and two functions of the module. */
PyObject *context_call(PyObject *self, PyObject *const *args, Py_ssize_t count);
PyObject *module_infer(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *module_infer_batch(PyObject *module, PyObject *const *args, Py_ssize_t count);
