/* The arrays of NumPy and PyTorch, which the common call handles without returning to Python. */
#pragma once
#include "extension.h"

/* A new reference to the context for a GPU's stream, or with the index ON_CPU for the CPU. */
enum { ON_CPU = -1 };
PyObject *find_context(int32_t index, void *stream);

bool find_numpy(void);
bool is_numpy_array(PyObject *object);

/* A view of an array that needs no conversion, for as long as the caller holds it; or else NULL. */
reams_tensor *borrow_numpy(PyObject *x, PyObject *ctx);

/* Takes over a row-major tensor of the CPU. One with no axes becomes a scalar. */
PyObject *numpy_result(reams_tensor *tensor);

bool is_torch_tensor(PyObject *object);

/* Where PyTorch would run a call. */
typedef struct torch_place {
    PyObject *ctx; /* a reference that its maker releases */
    int32_t index;
    void *stream;
} torch_place;

/* A view of an ordinary tensor for a call on PyTorch's current stream. The first sets the place. NULL,
 * perhaps with an exception, for any other object or place. */
reams_tensor *borrow_torch(PyObject *x, torch_place *place);

/* Makes PyTorch's allocator keep a borrowed tensor's memory until the stream is done with it. */
bool keep_for_stream(PyObject *x, const torch_place *place);

/* A new row-major tensor of PyTorch's on the device of `like`, and a view of it. */
PyObject *new_torch_result(PyObject *ctx, PyObject *like, reams_dtype like_type, const reams_form *form,
                           reams_tensor **view);

extern PyMethodDef torch_functions[], common_call_functions[];
