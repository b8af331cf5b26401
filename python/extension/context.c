#include "context.h"

#include "call.h"
#include "capsule.h"
#include "handle.h"
#include "loans.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Runs Python's signal handlers, and cancels the call if one raises, as Ctrl-C's does. Only the main thread
 * runs them, so the others need not queue for the interpreter's lock. */
static int32_t is_interrupted(void *unused) {
    (void)unused;
    if (syscall(SYS_gettid) != getpid()) return false;
    PyGILState_STATE held = PyGILState_Ensure();
    bool raised = PyErr_Occurred() || PyErr_CheckSignals();
    PyGILState_Release(held);
    return raised;
}

static PyObject *context_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    const char *device = NULL;
    unsigned long long stream = 0;
    PyObject *lender = Py_None;
    reams_context_options options = {sizeof options, .should_cancel = is_interrupted};
    if (!PyArg_ParseTuple(args, "sKiz|O", &device, &stream, &options.threads, &options.provider, &lender))
        return NULL;
    context_object *self = PyObject_New(context_object, type);
    if (!self) return NULL;
    self->context = NULL, self->lender = Py_NewRef(lender);
    options.stream = (void *)(uintptr_t)stream, options.allocator = lending_allocator(self);

    reams_context *plain = NULL;
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_open(device, &plain);
             if (plain) status = reams_derive(plain, &options, &self->context); reams_close(plain));
    if (status == REAMS_OK) return (PyObject *)self;
    Py_DECREF(self);
    return raise_status(status);
}

static void context_free(PyObject *self) {
    reams_close(context_of(self));
    Py_DECREF(((context_object *)self)->lender);
    free_object(self);
}

static PyObject *device(PyObject *self, void *unused) {
    (void)unused;
    return PyUnicode_FromString(reams_context_device(context_of(self)));
}

static PyObject *synchronize(PyObject *self, PyObject *unused) {
    (void)unused;
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_synchronize(context_of(self)));
    return status == REAMS_OK ? Py_NewRef(Py_None) : raise_status(status);
}

static PyObject *events(PyObject *self, PyObject *unused) {
    (void)unused;
    enum { MOST = 256 };
    reams_event log[MOST];
    return list_of_events(log, reams_read_events(context_of(self), log, MOST));
}

static PyObject *libraries(PyObject *self, PyObject *unused) {
    (void)unused;
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && i < reams_library_count(context_of(self)); i++) {
        reams_library library;
        UNLOCKED(reams_describe_library(context_of(self), i, &library));
        list = append(
            list, Py_BuildValue("sOs", library.name, library.available ? Py_True : Py_False, library.detail));
    }
    return list;
}

static PyObject *format(PyObject *self, PyObject *args) {
    PyObject *handle = NULL;
    int64_t length = 0;
    if (!PyArg_ParseTuple(args, "O!", handle_type, &handle)) return NULL;
    reams_status status = reams_format(context_of(self), tensor_in(handle), NULL, 0, &length);
    char *text = PyMem_Malloc((size_t)length + 1);
    if (!text) return PyErr_NoMemory();
    if (status == REAMS_OK)
        status = reams_format(context_of(self), tensor_in(handle), text, length + 1, NULL);
    PyObject *result = status == REAMS_OK ? PyUnicode_FromString(text) : raise_status(status);
    PyMem_Free(text);
    return result;
}

static PyObject *resize(PyObject *self, PyObject *args) {
    PyObject *handle = NULL, *extents = NULL;
    int64_t shape[REAMS_MAX_DIMS];
    int32_t ndim =
        PyArg_ParseTuple(args, "O!O", handle_type, &handle, &extents) ? read_extents(extents, shape) : -1;
    if (ndim < 0) return NULL;
    reams_status status = reams_resize(context_of(self), tensor_in(handle), ndim, shape, REAMS_KEEP);
    return status == REAMS_OK ? Py_NewRef(Py_None) : raise_status(status);
}

/* Memory that the caller keeps alive, and orders on the context's stream. */
static PyObject *wrap(PyObject *self, PyObject *args) {
    unsigned long long address = 0;
    reams_dtype dtype = 0;
    PyObject *extents = NULL;
    int64_t shape[REAMS_MAX_DIMS];
    if (!PyArg_ParseTuple(args, "KiO", &address, &dtype, &extents)) return NULL;
    int32_t ndim = read_extents(extents, shape);
    if (ndim < 0) return NULL;
    reams_tensor *tensor = NULL;
    reams_status status =
        reams_wrap(context_of(self), (void *)(uintptr_t)address, dtype, ndim, shape, NULL, NULL, &tensor);
    return handle_result(status, tensor);
}

static PyMethodDef methods[] = {{"resize", resize, METH_VARARGS, NULL},
                                {"call", FAST_METHOD(context_call), NULL},
                                {"from_dlpack", context_from_dlpack, METH_VARARGS, NULL},
                                {"to_dlpack", context_to_dlpack, METH_VARARGS, NULL},
                                {"wrap", wrap, METH_VARARGS, NULL},
                                {"format", format, METH_VARARGS, NULL},
                                {"synchronize", synchronize, METH_NOARGS, NULL},
                                {"events", events, METH_NOARGS, NULL},
                                {"libraries", libraries, METH_NOARGS, NULL},
                                {0}};

static PyGetSetDef properties[] = {{"device", device}, {0}};

static PyType_Slot slots[] = {{Py_tp_new, context_new},
                              {Py_tp_dealloc, context_free},
                              {Py_tp_methods, methods},
                              {Py_tp_getset, properties},
                              {0}};

PyType_Spec context_spec = {"reams._core.Context", sizeof(context_object), 0, Py_TPFLAGS_DEFAULT, slots};
