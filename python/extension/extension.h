/* reams._core: reams.h for Python, with no numerics of its own. This is what its parts share. */
#pragma once
#include <Python.h>
#include <dlpack/dlpack.h>
#include <reams.h>

#include <stdbool.h>

typedef struct context_object {
    PyObject base;
    reams_context *context;
    PyObject *lender;             /* see loans.h */
    const DLPackExchangeAPI *api; /* what the lender holds, if it is a capsule */
} context_object;

extern PyTypeObject *context_type;
extern PyObject *linalg_error;

/* Raises the exception for a failed call, and returns NULL. */
PyObject *raise_status(reams_status status);

/* Frees an instance of one of our types. */
void free_object(PyObject *self);

/* Takes over the item. A failure releases the list. */
PyObject *append(PyObject *list, PyObject *item);

PyObject *tuple_of(int32_t count, const int64_t *values);
PyObject *list_of_events(const reams_event *log, int32_t count);

/* Returns the length, or -1 with an exception. */
int32_t read_extents(PyObject *sequence, int64_t *values);

static inline reams_context *context_of(PyObject *self) { return ((context_object *)self)->context; }

/* Runs a call of the library without the interpreter's lock. */
#define UNLOCKED(statement)                                                                                  \
    do {                                                                                                     \
        PyThreadState *saved = PyEval_SaveThread();                                                          \
        statement;                                                                                           \
        PyEval_RestoreThread(saved);                                                                         \
    } while (0)

#define FAST_METHOD(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL
