/* Calls by name. A request is (operation, tuple of inputs, dict of arguments or None). */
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

static bool hold(held_request *h, PyObject *object) {
    h->tensors[h->count] = tensor_of(object, &h->buffers[h->count]);
    return h->tensors[h->count] && ++h->count;
}

static PyObject *let_go(held_request *h, PyObject *result) {
    for (int k = 0; k < h->count; k++) {
        reams_release(h->tensors[k]);
        if (h->buffers[k].obj) PyBuffer_Release(&h->buffers[k]);
    }
    return result;
}

static bool read_arguments(held_request *h, PyObject *arguments) {
    PyObject *name = NULL, *value = NULL;
    for (Py_ssize_t at = 0; arguments != Py_None && PyDict_Next(arguments, &at, &name, &value);) {
        if (h->request.argument_count == REAMS_MAX_PARAMETERS)
            return PyErr_Format(PyExc_TypeError, "too many parameters"), false;
        reams_argument *argument = &h->arguments[h->request.argument_count++];
        *argument = (reams_argument){PyUnicode_AsUTF8AndSize(name, NULL)};
        if (PyUnicode_Check(value))
            argument->text = PyUnicode_AsUTF8AndSize(value, NULL);
        else
            argument->number = PyFloat_AsDouble(value);
        if (PyErr_Occurred()) return false;
    }
    return true;
}

static bool read_request(held_request *h, PyObject *const *args, Py_ssize_t count, Py_ssize_t expected) {
    h->count = 0;
    if (count != expected)
        return PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", expected, count), false;
    const char *name = PyUnicode_AsUTF8AndSize(args[0], NULL);
    Py_ssize_t inputs = name ? PyTuple_Size(args[1]) : -1;
    if (inputs < 0) return false;
    h->operation = reams_find_operation(name);
    if (!h->operation) return PyErr_Format(PyExc_ValueError, "there is no operation \"%s\"", name), false;
    if (inputs > REAMS_MAX_INPUTS)
        return PyErr_Format(PyExc_ValueError, "%s: it takes at most %d inputs, got %zd", name,
                            REAMS_MAX_INPUTS, inputs),
               false;
    h->request =
        (reams_request){name, (const reams_tensor *const *)h->tensors, h->arguments, (int32_t)inputs, 0};
    for (Py_ssize_t k = 0; k < inputs; k++)
        if (!hold(h, PyTuple_GetItem(args[1], k))) return false;
    return read_arguments(h, args[2]);
}

/* Gives (dtype, shape) for each output, and then for `info` if the operation has one. */
PyObject *module_infer(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    held_request h;
    reams_form forms[MOST_RESULTS];
    if (!read_request(&h, args, count, 3)) return let_go(&h, NULL);
    reams_status status = reams_infer(&h.request, forms, &forms[h.operation->output_count]);
    int results = h.operation->output_count + h.operation->has_info;
    PyObject *tuple = status == REAMS_OK ? PyTuple_New(results) : raise_status(status);
    for (int k = 0; tuple && k < results; k++) {
        PyObject *form = Py_BuildValue("iN", forms[k].dtype, tuple_of(forms[k].ndim, forms[k].shape));
        if (!form || PyTuple_SetItem(tuple, k, form)) Py_CLEAR(tuple);
    }
    return let_go(&h, tuple);
}

PyObject *context_compile(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    held_request h;
    reams_status status = REAMS_OK;
    if (!read_request(&h, args, count, 3)) return let_go(&h, NULL);
    UNLOCKED(status = reams_compile(context_of(self), &h.request));
    return let_go(&h, status == REAMS_OK ? Py_NewRef(Py_None) : raise_status(status));
}

/* The fourth argument has an item for each output, and may have one more for `info`: None to allocate it,
 * False to leave it out, or what to write it into. Gives the same tuple with handles in place of None. */
PyObject *context_call(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    held_request h;
    if (!read_request(&h, args, count, 4)) return let_go(&h, NULL);
    Py_ssize_t results = PyTuple_Size(args[3]), outputs = h.operation->output_count;
    if (results != outputs && results != outputs + 1)
        return let_go(
            &h, PyErr_Format(PyExc_ValueError, "%s: `out` must hold %zd arrays", h.operation->name, outputs));

    reams_tensor *made[MOST_RESULTS] = {0}, **slots[MOST_RESULTS] = {0};
    for (Py_ssize_t k = 0; k < results; k++) {
        PyObject *item = PyTuple_GetItem(args[3], k);
        if (item == Py_False) continue;
        if (item != Py_None && !hold(&h, item)) return let_go(&h, NULL);
        slots[k] = item == Py_None ? &made[k] : &h.tensors[h.count - 1];
    }
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_call(context_of(self), &h.request, slots, slots[outputs]));

    PyObject *tuple = status == REAMS_OK ? PyTuple_New(results) : raise_status(status);
    for (Py_ssize_t k = 0; k < results; k++) {
        if (!tuple) {
            reams_release(made[k]);
            continue;
        }
        PyObject *item = made[k] ? handle_result(REAMS_OK, made[k]) : Py_NewRef(PyTuple_GetItem(args[3], k));
        if (!item || PyTuple_SetItem(tuple, k, item)) Py_CLEAR(tuple);
    }
    return let_go(&h, tuple);
}

/* ---- The common call, whole ---- */

static bool are_numpy_arrays(PyObject *inputs) {
    for (Py_ssize_t k = 0; k < PyTuple_Size(inputs); k++)
        if (!Py_IS_TYPE(PyTuple_GetItem(inputs, k), numpy_array_type)) return false;
    return true;
}

static bool need_no_conversion(const held_request *h) {
    reams_dtype common = reams_dtype_of(h->tensors[0]);
    for (int k = 1; k < h->request.input_count; k++)
        if (reams_dtype_of(h->tensors[k]) != (h->operation->index_inputs >> k & 1 ? REAMS_INT32 : common))
            return false;
    return common <= REAMS_COMPLEX128;
}

/* `allocate` takes a shape and a type, and gives a new row-major array and its address. */
static bool allocate_result(const reams_context *ctx, PyObject *allocate, const reams_form *form,
                            PyObject **array, reams_tensor **tensor) {
    PyObject *pair = PyObject_CallFunction(allocate, "Ni", tuple_of(form->ndim, form->shape), form->dtype);
    *array = pair ? Py_XNewRef(PyTuple_GetItem(pair, 0)) : NULL;
    void *data = *array ? PyLong_AsVoidPtr(PyTuple_GetItem(pair, 1)) : NULL;
    Py_XDECREF(pair);
    if (PyErr_Occurred()) return false;
    reams_status status = reams_wrap(ctx, data, form->dtype, form->ndim, form->shape, NULL, NULL, tensor);
    return status == REAMS_OK || raise_status(status);
}

static bool make_results(const reams_context *ctx, const held_request *h, PyObject *allocate, int results,
                         PyObject **arrays, reams_tensor **tensors) {
    reams_form forms[MOST_RESULTS];
    reams_tensor **slots[MOST_RESULTS] = {0};
    int outputs = h->operation->output_count;
    reams_status status = allocate ? reams_infer(&h->request, forms, &forms[outputs]) : REAMS_OK;
    for (int k = 0; status == REAMS_OK && k < results; k++) {
        slots[k] = &tensors[k];
        if (allocate && !allocate_result(ctx, allocate, &forms[k], &arrays[k], slots[k])) return false;
    }
    if (status == REAMS_OK) UNLOCKED(status = reams_call(ctx, &h->request, slots, slots[outputs]));
    if (status != REAMS_OK) return raise_status(status);
    for (int k = 0; !allocate && k < results; k++) {
        arrays[k] = numpy_result(reams_retain(tensors[k]));
        if (!arrays[k]) return false;
    }
    return true;
}

/* A request, then (result_type, return_info, allocate). Gives what the user gets, or None for inputs that
 * must be converted first. Without `allocate` the arrays are NumPy's, in and out. */
PyObject *context_call_plainly(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    held_request h;
    PyObject *allocate = count == 6 && args[5] != Py_None ? args[5] : NULL;
    if (count == 6 && !allocate && !are_numpy_arrays(args[1])) Py_RETURN_NONE;
    if (!read_request(&h, args, count, 6) || !need_no_conversion(&h)) {
        PyErr_Clear(); /* the general path mends the input, or says what is wrong with it */
        return let_go(&h, Py_NewRef(Py_None));
    }
    int with_info = PyObject_IsTrue(args[4]), outputs = h.operation->output_count;
    PyObject *arrays[MOST_RESULTS] = {0}, *result = NULL;
    reams_tensor *tensors[MOST_RESULTS] = {0};
    if (with_info >= 0 && make_results(context_of(self), &h, allocate, outputs + with_info, arrays, tensors))
        result = pack_results(arrays, outputs, args[3], with_info);
    for (int k = 0; k < outputs + 1; k++) {
        reams_release(tensors[k]);
        Py_XDECREF(arrays[k]);
    }
    return let_go(&h, result);
}
