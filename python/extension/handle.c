/* Tensors as Python objects, and the buffer protocol in both directions. */
#include "handle.h"

#include <string.h>

PyTypeObject *handle_type;

/* The struct module's codes, in the order of reams_dtype. */
static const char *const formats[] = {"f", "d", "Zf", "Zd", "i", "l"};
_Static_assert(sizeof(long) == 8 && sizeof(Py_ssize_t) == 8, "the formats and shapes assume 64 bits");

PyObject *handle_result(reams_status status, reams_tensor *tensor) {
    if (status != REAMS_OK) return raise_status(status);
    handle_object *self = PyObject_New(handle_object, handle_type);
    if (self)
        self->tensor = tensor;
    else
        reams_release(tensor);
    return (PyObject *)self;
}

static void handle_free(PyObject *self) {
    reams_release(tensor_in(self));
    free_object(self);
}

/* ---- In ---- */

static reams_dtype dtype_of(const Py_buffer *buffer) {
    const char *format = buffer->format + strspn(buffer->format, "@=");
    if (!strcmp(format, "q")) format = "l";
    for (reams_dtype t = 0; reams_dtype_name(t); t++)
        if (!strcmp(format, formats[t]) && buffer->itemsize == reams_dtype_size(t)) return t;
    return -1;
}

static reams_tensor *view_buffer(const Py_buffer *buffer) {
    static reams_context *cpu;
    if (!cpu) reams_open("cpu", &cpu);
    int64_t strides[PyBUF_MAX_NDIM];
    reams_dtype dtype = dtype_of(buffer);
    bool whole = dtype >= 0 && (uintptr_t)buffer->buf % (dtype % 2 ? 8 : 4) == 0;
    for (int i = 0; whole && i < buffer->ndim; i++) {
        strides[i] = buffer->strides[i] / buffer->itemsize;
        whole = buffer->shape[i] < 2 || buffer->strides[i] % buffer->itemsize == 0;
    }
    if (!whole) {
        PyErr_Format(PyExc_BufferError,
                     "an array must be aligned, in native byte order, and float32, float64, "
                     "complex64, complex128, int32 or int64; got format '%s'",
                     buffer->format);
        return NULL;
    }
    reams_tensor *tensor = NULL;
    reams_wrap_options options = {sizeof options, buffer->readonly};
    reams_status status =
        reams_wrap(cpu, buffer->buf, dtype, buffer->ndim, buffer->shape, strides, &options, &tensor);
    if (status != REAMS_OK) raise_status(status);
    return tensor;
}

reams_tensor *tensor_of(PyObject *object, Py_buffer *buffer) {
    buffer->obj = NULL;
    if (Py_IS_TYPE(object, handle_type)) return reams_retain(tensor_in(object));
    if (PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO)) return NULL;
    reams_tensor *tensor = view_buffer(buffer);
    if (!tensor) PyBuffer_Release(buffer);
    return tensor;
}

/* ---- Out ---- */

static int get_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    const reams_tensor *t = tensor_in(self);
    int32_t ndim = reams_ndim(t);
    Py_ssize_t item = reams_dtype_size(reams_dtype_of(t));
    const char *problem = strcmp(reams_device(t), "cpu")             ? "the tensor is on a GPU"
                          : (flags & PyBUF_STRIDES) != PyBUF_STRIDES ? "the consumer must take strides"
                          : (flags & PyBUF_WRITABLE) && reams_is_read_only(t) ? "the tensor is read-only"
                                                                              : NULL;
    buffer->obj = NULL;
    if (problem) return PyErr_SetString(PyExc_BufferError, problem), -1;
    Py_ssize_t *layout = PyMem_Malloc(2 * sizeof *layout * (size_t)(ndim + 1));
    if (!layout) return PyErr_NoMemory(), -1;
    for (int32_t i = 0; i < ndim; i++)
        layout[i] = reams_shape(t)[i], layout[ndim + i] = reams_strides(t)[i] * item;
    *buffer = (Py_buffer){.buf = reams_data(t),
                          .obj = Py_NewRef(self),
                          .len = reams_size(t) * item,
                          .itemsize = item,
                          .readonly = reams_is_read_only(t),
                          .ndim = ndim,
                          .format = (char *)formats[reams_dtype_of(t)],
                          .shape = layout,
                          .strides = layout + ndim,
                          .internal = layout};
    return 0;
}

static void release_buffer(PyObject *self, Py_buffer *buffer) {
    (void)self;
    PyMem_Free(buffer->internal);
}

static PyObject *describe(PyObject *self, void *property) {
    const reams_tensor *t = tensor_in(self);
    if (!strcmp(property, "dtype")) return PyLong_FromLong(reams_dtype_of(t));
    if (!strcmp(property, "read_only")) return PyBool_FromLong(reams_is_read_only(t));
    if (!strcmp(property, "device")) return PyUnicode_FromString(reams_device(t));
    return tuple_of(reams_ndim(t), strcmp(property, "shape") ? reams_strides(t) : reams_shape(t));
}

static PyObject *as_strided(PyObject *self, PyObject *args) {
    PyObject *extents = NULL, *steps = NULL;
    long long offset = 0;
    int64_t shape[REAMS_MAX_DIMS], strides[REAMS_MAX_DIMS];
    if (!PyArg_ParseTuple(args, "OOL", &extents, &steps, &offset)) return NULL;
    int32_t ndim = read_extents(extents, shape), count = ndim < 0 ? -1 : read_extents(steps, strides);
    if (count < 0) return NULL;
    if (count != ndim)
        return PyErr_Format(PyExc_ValueError, "as_strided: shape %R and strides %R differ in length", extents,
                            steps);
    reams_tensor *view = NULL;
    reams_status status = reams_as_strided(tensor_in(self), ndim, shape, strides, offset, &view);
    return handle_result(status, view);
}

static PyMethodDef methods[] = {{"as_strided", as_strided, METH_VARARGS, NULL}, {0}};

static PyGetSetDef properties[] = {
    {"dtype", describe, .closure = "dtype"},         {"device", describe, .closure = "device"},
    {"read_only", describe, .closure = "read_only"}, {"shape", describe, .closure = "shape"},
    {"strides", describe, .closure = "strides"},     {0}};

static PyType_Slot slots[] = {{Py_tp_dealloc, handle_free},
                              {Py_tp_getset, properties},
                              {Py_tp_methods, methods},
                              {Py_bf_getbuffer, get_buffer},
                              {Py_bf_releasebuffer, release_buffer},
                              {0}};

PyType_Spec handle_spec = {"reams._core.Handle", sizeof(handle_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
