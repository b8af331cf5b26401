/* PyTorch's tensors, by way of DLPack's exchange API: a table of C functions, which PyTorch has from 2.10. */
#include "torch.h"

#include "handle.h"
#include "latest_context.h"
#include "loans.h"

/* Methods of a tensor, which are looked up once; and the names of other attributes. */
enum { IS_CONJ, IS_NEG, NUMEL, STORAGE, RECORD_STREAM, METHOD_COUNT };
enum { REQUIRES_GRAD, DUAL_LEVEL, DATA_PTR, RESIZABLE, NAME_COUNT };

/* What _torch_arrays.py provides. */
static struct {
    const DLPackExchangeAPI *api;
    PyObject *capsule, *tensor_type, *parameter_type, *is_grad_enabled, *forward_ad;
    PyObject *dispatch_modes, *function_modes; /* these count them, at far less cost than the next */
    PyObject *is_tracing;
    PyObject *records_streams;
    PyObject *stream;    /* (GPU's index, stream's address) -> torch.cuda.Stream */
    PyObject *allocator; /* GPU's index or ON_CPU -> (a function that allocates, whether it may be kept) */
    PyObject *dtypes;
    PyObject *methods[METHOD_COUNT], *names[NAME_COUNT];
} torch;

/* The latest answers of `stream` and `allocator`, since asking both would add a twelfth to a small call. */
typedef struct memo {
    PyObject *object;
    int32_t index;
    void *stream;
} memo;

static memo latest_stream, latest_allocator;

static bool serves(const memo *a, const torch_place *place) {
    return a->object && a->index == place->index && a->stream == place->stream;
}

static void remember(memo *a, const torch_place *place, PyObject *object) {
    PyObject *old = a->object;
    *a = (memo){Py_XNewRef(object), place->index, place->stream};
    Py_XDECREF(old);
}

/* The caller keeps these objects for good. Gives whether the API can be used. */
static PyObject *meet_torch(PyObject *module, PyObject *args) {
    (void)module;
    static const char *const methods[] = {"is_conj", "is_neg", "numel", "untyped_storage", "record_stream"};
    static const char *const names[] = {"requires_grad", "_current_level", "data_ptr", "resizable"};
    if (!PyArg_ParseTuple(args, "OOOOOOOOOOOO", &torch.capsule, &torch.tensor_type, &torch.parameter_type,
                          &torch.is_grad_enabled, &torch.forward_ad, &torch.dispatch_modes,
                          &torch.function_modes, &torch.is_tracing, &torch.records_streams, &torch.stream,
                          &torch.allocator, &torch.dtypes))
        return NULL;
    for (int i = 0; i < METHOD_COUNT; i++)
        torch.methods[i] = PyObject_GetAttrString(torch.tensor_type, methods[i]);
    for (int i = 0; i < NAME_COUNT; i++) torch.names[i] = PyUnicode_InternFromString(names[i]);
    const DLPackExchangeAPI *api = exchange_api_in(torch.capsule);
    if (!api || PyErr_Occurred()) return NULL;
    if (api->header.version.major == DLPACK_MAJOR_VERSION && api->dltensor_from_py_object_no_sync)
        torch.api = api;
    return PyBool_FromLong(torch.api != NULL);
}

/* Takes over the answer. A failure counts as true. */
static bool is_true(PyObject *answer) {
    bool truth = answer != Py_False && (!answer || PyObject_IsTrue(answer));
    Py_XDECREF(answer);
    return truth;
}

static PyObject *ask(PyObject *x, int method) {
    return PyObject_CallFunctionObjArgs(torch.methods[method], x, NULL);
}

/* Here a failure counts as false. */
static bool ask_storage(PyObject *x, int name) {
    PyObject *storage = ask(x, STORAGE);
    bool truth =
        storage && is_true(PyObject_CallMethodObjArgs(storage, torch.names[name], NULL)) && !PyErr_Occurred();
    Py_XDECREF(storage);
    return truth;
}

/* One without memory is described by its offset from address 0, so a high address settles the matter. */
static bool has_memory(PyObject *x, const DLTensor *t) {
    return (uintptr_t)t->data >> 44 || ask_storage(x, DATA_PTR);
}

static bool needs_gradient(PyObject *x) {
    return is_true(PyObject_GetAttr(x, torch.names[REQUIRES_GRAD])) &&
           is_true(PyObject_CallNoArgs(torch.is_grad_enabled));
}

static bool is_forward_mode(void) {
    PyObject *level = PyObject_GetAttr(torch.forward_ad, torch.names[DUAL_LEVEL]);
    bool is_active = !level || PyLong_AsLong(level) >= 0;
    Py_XDECREF(level);
    return is_active;
}

static bool has_modes(void) {
    return is_true(PyObject_CallNoArgs(torch.dispatch_modes)) ||
           is_true(PyObject_CallNoArgs(torch.function_modes));
}

/* The cheapest sign of torch.jit.trace is that sizes become tensors. */
static bool is_tracing(PyObject *x) {
    if (has_modes()) return PyErr_Occurred() || is_true(PyObject_CallNoArgs(torch.is_tracing));
    PyObject *size = ask(x, NUMEL);
    bool is_plain = size && PyLong_CheckExact(size);
    Py_XDECREF(size);
    return !is_plain;
}

static reams_dtype type_of(const DLTensor *t) {
    static const uint8_t codes[] = {kDLFloat, kDLFloat, kDLComplex, kDLComplex, kDLInt, kDLInt};
    for (reams_dtype dtype = 0; dtype <= REAMS_INT64; dtype++)
        if (t->dtype.code == codes[dtype] && t->dtype.bits == 8 * reams_dtype_size(dtype)) return dtype;
    return -1;
}

bool is_torch_tensor(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    return torch.api && (type == torch.tensor_type || type == torch.parameter_type);
}

bool read_torch_form(PyObject *x, reams_form *form) {
    DLTensor t;
    if (!is_torch_tensor(x) || torch.api->dltensor_from_py_object_no_sync(x, &t) || t.ndim > REAMS_MAX_DIMS)
        return PyErr_Clear(), false;
    form->dtype = type_of(&t), form->ndim = t.ndim;
    for (int32_t i = 0; i < t.ndim; i++) form->shape[i] = t.shape[i];
    return form->dtype >= 0;
}

static bool describe(PyObject *x, DLTensor *t) {
    return is_torch_tensor(x) && !torch.api->dltensor_from_py_object_no_sync(x, t) &&
           (t->device.device_type == kDLCPU || t->device.device_type == kDLCUDA) && has_memory(x, t);
}

/* Whether the tensor is just the values in its memory. DLPack has no word for the ways that it may not be. */
static bool describe_plain(PyObject *x, DLTensor *t) {
    return describe(x, t) && !is_true(ask(x, IS_NEG)) &&
           !(t->dtype.code == kDLComplex && is_true(ask(x, IS_CONJ)));
}

static bool find_place(PyObject *x, DLDevice device, torch_place *place) {
    int32_t index = device.device_type == kDLCUDA ? device.device_id : ON_CPU;
    if (place->ctx) return place->index == index;
    if (!place->is_in_kernel && (is_forward_mode() || is_tracing(x))) return false;
    if (index != ON_CPU && torch.api->current_work_stream(kDLCUDA, index, &place->stream)) return false;
    place->index = index, place->ctx = find_context(index, place->stream, torch.capsule);
    return place->ctx;
}

void leave_place(torch_place *place) {
    Py_CLEAR(place->ctx);
    Py_CLEAR(place->allocator);
}

/* PyTorch's allocator is settled by the time that it has a tensor on a GPU. */
static bool records_streams(void) {
    static int answer = -1;
    if (answer < 0) answer = is_true(PyObject_CallNoArgs(torch.records_streams));
    return answer;
}

/* record_stream guards only the allocator's own memory. Any other is in a storage that cannot be resized. */
static bool can_be_recorded(PyObject *x) { return records_streams() && ask_storage(x, RESIZABLE); }

/* A view that holds the tensor until the work on it is done. */
static reams_tensor *hold_torch(PyObject *x, const torch_place *place) {
    DLManagedTensorVersioned *managed = NULL;
    reams_tensor *view = NULL;
    if (!PyErr_Occurred() && !torch.api->managed_tensor_from_py_object_no_sync(x, &managed))
        reams_from_dlpack(context_of(place->ctx), managed, &view);
    return view;
}

reams_tensor *borrow_torch(PyObject *x, torch_place *place) {
    DLTensor t;
    if (!describe_plain(x, &t) || (!place->is_in_kernel && needs_gradient(x)) ||
        !find_place(x, t.device, place))
        return NULL;
    if (place->index != ON_CPU && !place->is_in_kernel && !can_be_recorded(x)) return hold_torch(x, place);
    reams_tensor *view = NULL;
    reams_wrap(context_of(place->ctx), (char *)t.data + t.byte_offset, type_of(&t), t.ndim, t.shape,
               t.strides, NULL, &view);
    return view;
}

static PyObject *stream_of(const torch_place *place) {
    if (serves(&latest_stream, place)) return Py_NewRef(latest_stream.object);
    PyObject *stream = PyObject_CallFunction(torch.stream, "iK", place->index, (uintptr_t)place->stream);
    remember(&latest_stream, place, stream);
    return stream;
}

bool keep_for_stream(PyObject *tensors, const torch_place *place) {
    if (place->index == ON_CPU) return true;
    PyObject *kind = NULL, *error = NULL, *trace = NULL;
    PyErr_Fetch(&kind, &error, &trace);
    PyObject *stream = records_streams() ? stream_of(place) : NULL;
    for (Py_ssize_t k = 0; stream && !PyErr_Occurred() && k < PyTuple_Size(tensors); k++)
        Py_XDECREF(PyObject_CallFunctionObjArgs(torch.methods[RECORD_STREAM], PyTuple_GetItem(tensors, k),
                                                stream, NULL));
    Py_XDECREF(stream);
    const bool kept = !PyErr_Occurred();
    if (kind) PyErr_Restore(kind, error, trace);
    return kept;
}

/* Takes a GPU's index, and gives an address. */
static PyObject *current_stream(PyObject *module, PyObject *index) {
    (void)module;
    void *stream = NULL;
    int32_t ordinal = (int32_t)PyLong_AsLong(index);
    if (PyErr_Occurred() || torch.api->current_work_stream(kDLCUDA, ordinal, &stream)) return NULL;
    return PyLong_FromVoidPtr(stream);
}

/* Gives a handle, or None. */
static PyObject *borrow(PyObject *module, PyObject *x) {
    (void)module;
    torch_place place = {0};
    reams_tensor *view = borrow_torch(x, &place);
    leave_place(&place);
    PyObject *alone = view ? PyTuple_Pack(1, x) : NULL;
    const bool is_kept = alone && keep_for_stream(alone, &place);
    Py_XDECREF(alone);
    if (is_kept) return handle_result(REAMS_OK, view);
    reams_release(view);
    PyErr_Clear();
    Py_RETURN_NONE;
}

/* Takes a tuple of tensors. Gives whether they have memory, and no mode or tracer would see an operator. */
static PyObject *is_eager(PyObject *module, PyObject *tensors) {
    (void)module;
    const Py_ssize_t count = PyTuple_Size(tensors);
    if (count < 0) return NULL;
    bool is_so = count > 0;
    DLTensor t;
    for (Py_ssize_t k = 0; is_so && k < count; k++) is_so = describe(PyTuple_GetItem(tensors, k), &t);
    is_so = is_so && !has_modes() && !is_forward_mode() && !is_tracing(PyTuple_GetItem(tensors, 0));
    PyErr_Clear();
    return PyBool_FromLong(is_so);
}

static PyObject *allocator_of(const torch_place *place) {
    if (serves(&latest_allocator, place)) return Py_NewRef(latest_allocator.object);
    PyObject *pair = PyObject_CallFunction(torch.allocator, "i", place->index);
    PyObject *allocator = pair ? Py_XNewRef(PyTuple_GetItem(pair, 0)) : NULL;
    if (allocator && PyTuple_GetItem(pair, 1) == Py_True) remember(&latest_allocator, place, allocator);
    Py_XDECREF(pair);
    return allocator;
}

/* The API's own allocator gives tensors that only view their memory, which record_stream then ignores. */
PyObject *new_torch_tensor(torch_place *place, reams_dtype dtype, PyObject *shape, PyObject *strides,
                           char **data) {
    if (!place->allocator) place->allocator = allocator_of(place);
    PyObject *x = place->allocator && shape && strides
                      ? PyObject_CallFunctionObjArgs(place->allocator, shape, strides,
                                                     PyTuple_GetItem(torch.dtypes, dtype), NULL)
                      : NULL;
    DLTensor t;
    if (x && torch.api->dltensor_from_py_object_no_sync(x, &t)) Py_CLEAR(x);
    if (x) *data = (char *)t.data + t.byte_offset;
    return x;
}

PyObject *new_torch_result(torch_place *place, const reams_form *form, matrix_order order,
                           reams_tensor **view) {
    const int32_t n = form->ndim;
    int64_t strides[REAMS_MAX_DIMS], step = 1;
    for (int32_t i = n - 1; i >= 0; i--) strides[i] = step, step *= form->shape[i] ? form->shape[i] : 1;
    if (order == BY_COLUMNS && n >= 2) strides[n - 2] = 1, strides[n - 1] = form->shape[n - 2];
    char *data = NULL;
    PyObject *extents = tuple_of(n, form->shape), *steps = tuple_of(n, strides);
    PyObject *x = new_torch_tensor(place, form->dtype, extents, steps, &data);
    Py_XDECREF(extents), Py_XDECREF(steps);
    const reams_status status =
        x ? reams_wrap(context_of(place->ctx), data, form->dtype, n, form->shape, strides, NULL, view)
          : REAMS_OK;
    if (status != REAMS_OK) Py_DECREF(x);
    return status == REAMS_OK ? x : raise_status(status);
}

PyMethodDef torch_functions[] = {{"meet_torch", meet_torch, METH_VARARGS, NULL},
                                 {"borrow_torch", borrow, METH_O, NULL},
                                 {"torch_stream", current_stream, METH_O, NULL},
                                 {"is_eager_torch", is_eager, METH_O, NULL},
                                 {0}};
