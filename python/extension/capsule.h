#pragma once
#include "extension.h"

/* Methods of a context. */
PyObject *context_from_dlpack(PyObject *self, PyObject *args);
PyObject *context_to_dlpack(PyObject *self, PyObject *args);
