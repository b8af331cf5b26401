#pragma once
#include "extension.h"

/* A tensor. On the CPU it exports a buffer. */
typedef struct handle_object {
    PyObject base;
    reams_tensor *tensor;
} handle_object;

extern PyType_Spec handle_spec;
extern PyTypeObject *handle_type;

/* Takes over the tensor, unless `status` is a failure. */
PyObject *handle_result(reams_status status, reams_tensor *tensor);

/* A new reference to a handle's tensor, or a tensor on an object's buffer. NULL with an exception otherwise.
 */
reams_tensor *tensor_of(PyObject *object, Py_buffer *buffer);

static inline reams_tensor *tensor_in(PyObject *handle) { return ((handle_object *)handle)->tensor; }
