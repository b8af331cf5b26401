#pragma once
#include "extension.h"

bool is_torch_tensor(PyObject *object);

/* False for any other object, or a type that Reams lacks. */
bool read_torch_form(PyObject *x, reams_form *form);

/* Where PyTorch would run a call. */
typedef struct torch_place {
    PyObject *ctx, *allocator; /* references, until leave_place() */
    int32_t index;
    void *stream;

    /* The caller stands in for a kernel of PyTorch's. So autograd and the tracers have seen the call, and it
     * is the program's task to keep the inputs for their stream. */
    bool is_in_kernel;
} torch_place;

/* A view of an ordinary tensor for a call on PyTorch's current stream. The first sets the place. NULL,
 * perhaps with an exception, for any other object or place, and under a tracer. */
reams_tensor *borrow_torch(PyObject *x, torch_place *place);
void leave_place(torch_place *place);

/* Makes PyTorch's allocator keep the memory of a tuple of borrowed tensors until the stream is done with it.
 * This comes after the launch, so that the GPU starts sooner; and after a failure too, which may have left
 * work queued, and whose exception stays. */
bool keep_for_stream(PyObject *tensors, const torch_place *place);

/* A new tensor of PyTorch's, and where its memory starts. The shape and the strides are tuples. */
PyObject *new_torch_tensor(torch_place *place, reams_dtype dtype, PyObject *shape, PyObject *strides,
                           char **data);

typedef enum matrix_order { BY_ROWS, BY_COLUMNS } matrix_order;

/* The same without gaps, and a view of it. */
PyObject *new_torch_result(torch_place *place, const reams_form *form, matrix_order order,
                           reams_tensor **view);

extern PyMethodDef torch_functions[];
