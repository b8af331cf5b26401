/* The arrays of NumPy and PyTorch, which the common call handles without returning to Python. */
#pragma once
#include "extension.h"

bool find_numpy(void);
bool is_numpy_array(PyObject *object);

/* An array on a row-major tensor of the CPU. One with no axes becomes a scalar. */
PyObject *numpy_result(reams_tensor *tensor);

/* A view of an ordinary tensor for a call on PyTorch's current stream, whose context goes into `ctx` unless
 * that has it already. NULL, perhaps with an exception, for any other object or context. */
reams_tensor *borrow_torch(PyObject *x, PyObject **ctx);

/* A new row-major tensor of PyTorch's on the device of `like`, and a view of it. */
PyObject *new_torch_result(PyObject *ctx, PyObject *like, reams_dtype like_type, const reams_form *form,
                           reams_tensor **view);

extern PyMethodDef torch_functions[], common_call_functions[];
