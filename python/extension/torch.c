/* PyTorch's tensors, by way of DLPack's exchange API: a table of C functions, which PyTorch has from 2.10. */
#include "arrays.h"

/* Declared from DLPack's specification. */
typedef struct layout {
    char *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} layout;

typedef struct exchange_api {
    uint32_t major, minor;
    void *older, *allocate, *to_managed, *from_managed;
    int (*describe)(void *object, layout *out);
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} exchange_api;

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_INT = 0, DLPACK_FLOAT = 2, DLPACK_COMPLEX = 5 };

enum { REQUIRES_GRAD, IS_CONJ, IS_NEG, RECORD_STREAM, NEW_EMPTY, DUAL_LEVEL, NAME_COUNT };

static struct {
    const exchange_api *api;
    PyObject *tensor_type, *parameter_type, *is_grad_enabled, *forward_ad;
    PyObject *stream;   /* (GPU's index, stream's address) -> torch.cuda.Stream */
    PyObject *keywords; /* {"dtype": ...} for each type */
    PyObject *names[NAME_COUNT];
} torch;

/* The caller keeps these objects for good. */
static PyObject *meet_torch(PyObject *module, PyObject *args) {
    (void)module;
    static const char *const names[] = {"requires_grad", "is_conj",   "is_neg",
                                        "record_stream", "new_empty", "_current_level"};
    PyObject *capsule = NULL;
    if (!PyArg_ParseTuple(args, "OOOOOOO", &capsule, &torch.tensor_type, &torch.parameter_type,
                          &torch.is_grad_enabled, &torch.forward_ad, &torch.stream, &torch.keywords))
        return NULL;
    for (int i = 0; i < NAME_COUNT; i++) torch.names[i] = PyUnicode_InternFromString(names[i]);
    const exchange_api *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    if (!api || PyErr_Occurred()) return NULL;
    if (api->major == 1 && api->describe) torch.api = api;
    Py_RETURN_NONE;
}

/* Takes over the answer. A failure counts as true. */
static bool is_true(PyObject *answer) {
    Py_XDECREF(answer);
    return answer != Py_False;
}

static PyObject *ask(PyObject *x, int method) {
    return PyObject_CallMethodObjArgs(x, torch.names[method], NULL);
}

static bool may_have_gradient(PyObject *x) {
    PyObject *level = PyObject_GetAttr(torch.forward_ad, torch.names[DUAL_LEVEL]);
    bool may_be_dual = !level || PyLong_AsLong(level) >= 0;
    Py_XDECREF(level);
    return may_be_dual || (is_true(PyObject_GetAttr(x, torch.names[REQUIRES_GRAD])) &&
                           is_true(PyObject_CallNoArgs(torch.is_grad_enabled)));
}

static reams_dtype type_of(const layout *l) {
    static const uint8_t codes[] = {DLPACK_FLOAT,   DLPACK_FLOAT, DLPACK_COMPLEX,
                                    DLPACK_COMPLEX, DLPACK_INT,   DLPACK_INT};
    for (reams_dtype t = 0; t <= REAMS_INT64; t++)
        if (l->code == codes[t] && l->bits == 8 * reams_dtype_size(t)) return t;
    return -1;
}

bool is_torch_tensor(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    return torch.api && (type == torch.tensor_type || type == torch.parameter_type);
}

/* Whether the tensor is just the values in its memory. DLPack has no word for the ways that it may not be. */
static bool describe_plain(PyObject *x, layout *l) {
    if (!is_torch_tensor(x) || torch.api->describe(x, l) ||
        (l->device_type != DLPACK_CPU && l->device_type != DLPACK_CUDA))
        return false;
    return !may_have_gradient(x) && !is_true(ask(x, IS_NEG)) &&
           !(l->code == DLPACK_COMPLEX && is_true(ask(x, IS_CONJ)));
}

reams_tensor *borrow_torch(PyObject *x, torch_place *place) {
    layout l;
    if (!describe_plain(x, &l)) return NULL;
    int32_t index = l.device_type == DLPACK_CUDA ? l.device_id : ON_CPU;
    if (!place->ctx && !torch.api->current_stream(l.device_type, l.device_id, &place->stream))
        place->index = index, place->ctx = find_context(index, place->stream);
    reams_tensor *view = NULL;
    if (place->ctx && place->index == index)
        reams_wrap(context_of(place->ctx), l.data + l.byte_offset, type_of(&l), l.ndim, l.shape, l.strides,
                   NULL, &view);
    return view;
}

bool keep_for_stream(PyObject *x, const torch_place *place) {
    if (place->index == ON_CPU) return true;
    PyObject *stream = PyObject_CallFunction(torch.stream, "iK", place->index, (uintptr_t)place->stream);
    PyObject *done = stream ? PyObject_CallMethodObjArgs(x, torch.names[RECORD_STREAM], stream, NULL) : NULL;
    Py_XDECREF(stream);
    Py_XDECREF(done);
    return done;
}

/* Gives a handle, or None. */
static PyObject *borrow(PyObject *module, PyObject *x) {
    (void)module;
    torch_place place = {0};
    reams_tensor *view = borrow_torch(x, &place);
    Py_XDECREF(place.ctx);
    if (view && keep_for_stream(x, &place)) return handle_result(REAMS_OK, view);
    reams_release(view);
    PyErr_Clear();
    Py_RETURN_NONE;
}

/* The API's own allocator gives tensors that only view their memory, which record_stream then ignores. */
PyObject *new_torch_result(PyObject *ctx, PyObject *like, reams_dtype like_type, const reams_form *form,
                           reams_tensor **view) {
    /* PyTorch reads extents as separate arguments much faster than as one tuple. */
    PyObject *extents = form->ndim ? tuple_of(form->ndim, form->shape) : Py_BuildValue("(())");
    PyObject *method = extents ? PyObject_GetAttr(like, torch.names[NEW_EMPTY]) : NULL;
    PyObject *keywords = form->dtype == like_type ? NULL : PyTuple_GetItem(torch.keywords, form->dtype);
    PyObject *result = method ? PyObject_Call(method, extents, keywords) : NULL;
    layout l;
    reams_status status = REAMS_OK;
    if (result && !torch.api->describe(result, &l))
        status = reams_wrap(context_of(ctx), l.data + l.byte_offset, form->dtype, form->ndim, form->shape,
                            NULL, NULL, view);
    if (status != REAMS_OK) raise_status(status);
    if (!*view) Py_CLEAR(result);
    Py_XDECREF(extents);
    Py_XDECREF(method);
    return result;
}

PyMethodDef torch_functions[] = {
    {"meet_torch", meet_torch, METH_VARARGS, NULL}, {"borrow_torch", borrow, METH_O, NULL}, {0}};
