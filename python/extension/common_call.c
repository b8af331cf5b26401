/* The common call, whole: floating inputs that need no conversion, and new results. In Python these steps
 * cost as much as the kernel for a million 3x3 matrices.
 *
 * The arguments are a request and then (result_type, return_info). The answer is what the user gets, or None
 * for any other call: the general path then mends it, or says what is wrong. */
#include "arrays.h"
#include "request.h"

enum { INPUTS = 1, RESULT_TYPE = 3, RETURN_INFO = 4, CONTEXT = 5 };

typedef struct results {
    int count;
    reams_tensor *tensors[MOST_RESULTS];
    PyObject *arrays[MOST_RESULTS];
} results;

static bool need_no_conversion(const held_request *h) {
    reams_dtype common = reams_dtype_of(h->tensors[0]);
    for (int k = 1; k < h->count; k++)
        if (reams_dtype_of(h->tensors[k]) != (h->operation->index_inputs >> k & 1 ? REAMS_INT32 : common))
            return false;
    return common <= REAMS_COMPLEX128;
}

static bool is_common(const held_request *h, PyObject *const *args) {
    return h->count > 0 && h->count == h->request.input_count && need_no_conversion(h) &&
           PyBool_Check(args[RETURN_INFO]);
}

static PyObject *decline(held_request *h) {
    PyErr_Clear();
    return let_go(h, Py_NewRef(Py_None));
}

static bool run(PyObject *ctx, const held_request *h, results *r) {
    reams_tensor **slots[MOST_RESULTS] = {0};
    for (int k = 0; k < r->count; k++) slots[k] = &r->tensors[k];
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_call(context_of(ctx), &h->request, slots, slots[h->operation->output_count]));
    return status == REAMS_OK || raise_status(status);
}

/* The one output or a named tuple of several, paired with the status if there is one. */
static PyObject *pack(const results *r, int outputs, PyObject *result_type) {
    PyObject *result = result_type == Py_None ? Py_XNewRef(r->arrays[0])
                                              : PyType_GenericAlloc((PyTypeObject *)result_type, outputs);
    for (int k = 0; result && result_type != Py_None && k < outputs; k++)
        if (PyTuple_SetItem(result, k, Py_XNewRef(r->arrays[k]))) Py_CLEAR(result);
    return result && r->count > outputs ? Py_BuildValue("NO", result, r->arrays[outputs]) : result;
}

static PyObject *finish(held_request *h, results *r, PyObject *result_type, bool succeeded) {
    PyObject *result = succeeded ? pack(r, h->operation->output_count, result_type) : NULL;
    for (int k = 0; k < r->count; k++) {
        reams_release(r->tensors[k]);
        Py_XDECREF(r->arrays[k]);
    }
    return let_go(h, result);
}

/* It takes the CPU's context last. */
static PyObject *call_numpy(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    held_request h;
    if (!begin_request(&h, args, count, CONTEXT + 1)) return NULL;
    while (h.count < h.request.input_count) {
        PyObject *x = PyTuple_GetItem(args[INPUTS], h.count);
        if (!is_numpy_array(x) || !hold(&h, x)) break;
    }
    if (!is_common(&h, args)) return decline(&h);

    results r = {h.operation->output_count + (args[RETURN_INFO] == Py_True)};
    bool ok = run(args[CONTEXT], &h, &r);
    for (int k = 0; ok && k < r.count; k++) r.arrays[k] = numpy_result(r.tensors[k]), ok = r.arrays[k];
    return finish(&h, &r, args[RESULT_TYPE], ok);
}

static bool allocate_for_torch(PyObject *ctx, const held_request *h, PyObject *like, results *r) {
    reams_form forms[MOST_RESULTS];
    reams_status status = reams_infer(&h->request, forms, &forms[h->operation->output_count]);
    if (status != REAMS_OK) return raise_status(status);
    for (int k = 0; k < r->count; k++) {
        r->arrays[k] = new_torch_result(ctx, like, reams_dtype_of(h->tensors[0]), &forms[k], &r->tensors[k]);
        if (!r->arrays[k]) return false;
    }
    return true;
}

static PyObject *call_torch(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    held_request h;
    PyObject *ctx = NULL, *result = NULL;
    if (!begin_request(&h, args, count, RETURN_INFO + 1)) return NULL;
    for (; h.count < h.request.input_count; h.count++) {
        h.buffers[h.count].obj = NULL;
        h.tensors[h.count] = borrow_torch(PyTuple_GetItem(args[INPUTS], h.count), &ctx);
        if (!h.tensors[h.count]) break;
    }
    if (ctx && is_common(&h, args)) {
        results r = {h.operation->output_count + (args[RETURN_INFO] == Py_True)};
        bool ok = allocate_for_torch(ctx, &h, PyTuple_GetItem(args[INPUTS], 0), &r) && run(ctx, &h, &r);
        result = finish(&h, &r, args[RESULT_TYPE], ok);
    } else {
        result = decline(&h);
    }
    Py_XDECREF(ctx);
    return result;
}

PyMethodDef common_call_functions[] = {
    {"call_numpy", FAST_METHOD(call_numpy), NULL}, {"call_torch", FAST_METHOD(call_torch), NULL}, {0}};
