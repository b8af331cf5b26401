#pragma once
#include "extension.h"

bool find_numpy(void);
bool is_numpy_array(PyObject *object);
bool is_numpy_array_of(PyObject *object, reams_dtype dtype);
PyObject *numpy_dtype(reams_dtype dtype);

/* A view of an array that needs no conversion, for as long as the caller holds it; or else NULL. */
reams_tensor *borrow_numpy(PyObject *x, PyObject *ctx);

/* Takes over a row-major tensor of the CPU. One with no axes becomes a scalar. */
PyObject *numpy_result(reams_tensor *tensor);

extern PyMethodDef numpy_functions[];
