/* reams._core: reams.h for Python, with no numerics of its own. */
#pragma once
#include <Python.h>
#include <reams.h>

#include <stdbool.h>

typedef struct context_object {
    PyObject base;
    reams_context *context;
} context_object;

/* A tensor. On the CPU it exports a buffer. */
typedef struct handle_object {
    PyObject base;
    reams_tensor *tensor;
} handle_object;

extern PyType_Spec context_spec, handle_spec;
extern PyTypeObject *context_type, *handle_type;
extern PyObject *linalg_error;

/* Raises the exception for a failed call, and returns NULL. */
PyObject *raise_status(reams_status status);

/* Frees an instance of one of our types. */
void free_object(PyObject *self);

/* Takes over the tensor, unless `status` is a failure. */
PyObject *handle_result(reams_status status, reams_tensor *tensor);

/* A new reference to a handle's tensor, or a tensor on an object's buffer. NULL with an exception otherwise.
 */
reams_tensor *tensor_of(PyObject *object, Py_buffer *buffer);

PyObject *tuple_of(int32_t count, const int64_t *values);
PyObject *list_of_events(const reams_event *log, int32_t count);

/* Returns the length, or -1 with an exception. */
int32_t read_extents(PyObject *sequence, int64_t *values);

/* Methods of a context. */
PyObject *context_call(PyObject *self, PyObject *const *args, Py_ssize_t count);
PyObject *context_from_dlpack(PyObject *self, PyObject *capsule);
PyObject *context_to_dlpack(PyObject *self, PyObject *args);
PyObject *context_wrap(PyObject *self, PyObject *args);

/* Functions of the module. */
extern PyMethodDef sparse_functions[];
PyObject *module_infer_batch(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *module_infer(PyObject *module, PyObject *const *args, Py_ssize_t count);

static inline reams_context *context_of(PyObject *self) { return ((context_object *)self)->context; }
static inline reams_tensor *tensor_in(PyObject *handle) { return ((handle_object *)handle)->tensor; }

/* Runs a call of the library without the interpreter's lock. */
#define UNLOCKED(statement)                                                                                  \
    do {                                                                                                     \
        PyThreadState *saved = PyEval_SaveThread();                                                          \
        statement;                                                                                           \
        PyEval_RestoreThread(saved);                                                                         \
    } while (0)

#define FAST_METHOD(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL
