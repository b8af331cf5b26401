/* A call by name, as Python gives it: (operation, tuple of inputs, dict of arguments or None). */
#pragma once
#include "extension.h"

enum { MOST_RESULTS = REAMS_MAX_OUTPUTS + 1, MOST_TENSORS = REAMS_MAX_INPUTS + MOST_RESULTS };

/* A request, and the tensors and buffers that it holds until the call is over. */
typedef struct held_request {
    reams_request request;
    const reams_operation *operation;
    reams_argument arguments[REAMS_MAX_PARAMETERS];
    int count;
    reams_tensor *tensors[MOST_TENSORS];
    Py_buffer buffers[MOST_TENSORS];
} held_request;

/* Returns how many the dict holds, or -1 with an exception. */
int32_t read_arguments(const char *operation, PyObject *dict, reams_argument *arguments);

/* False, with an exception, for more than any operation takes. */
bool limit_inputs(const char *operation, Py_ssize_t count);

/* Reads all but the inputs, of which it notes the number. */
bool begin_request(held_request *h, PyObject *const *args, Py_ssize_t count, Py_ssize_t expected);

/* Holds a handle, or an object's buffer, as the next tensor. */
bool hold(held_request *h, PyObject *object);

/* Releases what is held, and passes the result on. */
PyObject *let_go(held_request *h, PyObject *result);
