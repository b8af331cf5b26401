/* The common call, whole: floating inputs that need no conversion, and new results. In Python these steps
 * cost as much as the kernel for a million 3x3 matrices. Any other call takes the general path, in Python,
 * which mends it or says what is wrong. */
#include "common_call.h"

#include "latest_context.h"
#include "numpy.h"
#include "request.h"
#include "symbol.h"
#include "torch.h"

/* The arguments of `call` in _dispatch.py. */
enum { NAME, INPUTS, ARGUMENTS, RESULT_TYPE, OUT, RETURN_INFO };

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

static bool is_common(const held_request *h) {
    return h->count == h->request.input_count && need_no_conversion(h);
}

static bool hold_view(held_request *h, reams_tensor *view) {
    h->buffers[h->count].obj = NULL, h->tensors[h->count] = view;
    return view && ++h->count;
}

static PyObject *decline(held_request *h) {
    PyErr_Clear();
    return let_go(h, Py_NewRef(Py_NotImplemented));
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

static PyObject *call_numpy(held_request *h, PyObject *const *args, results *r) {
    PyObject *ctx = find_context(ON_CPU, NULL, Py_None);
    if (!ctx) return NULL;
    while (h->count < h->request.input_count &&
           hold_view(h, borrow_numpy(PyTuple_GetItem(args[INPUTS], h->count), ctx))) {
    }
    bool takes_it = is_common(h), ok = takes_it && run(ctx, h, r);
    Py_DECREF(ctx);
    for (int k = 0; ok && k < r->count; k++)
        r->arrays[k] = numpy_result(r->tensors[k]), r->tensors[k] = NULL, ok = r->arrays[k];
    return takes_it ? finish(h, r, args[RESULT_TYPE], ok) : decline(h);
}

static bool allocate_for_torch(torch_place *place, const held_request *h, results *r) {
    reams_form forms[MOST_RESULTS];
    reams_status status = reams_infer(&h->request, forms, &forms[h->operation->output_count]);
    if (status != REAMS_OK) return raise_status(status);
    for (int k = 0; k < r->count; k++) {
        r->arrays[k] = new_torch_result(place, &forms[k], BY_ROWS, &r->tensors[k]);
        if (!r->arrays[k]) return false;
    }
    return true;
}

static PyObject *call_torch(held_request *h, PyObject *const *args, results *r) {
    torch_place place = {0};
    while (h->count < h->request.input_count &&
           hold_view(h, borrow_torch(PyTuple_GetItem(args[INPUTS], h->count), &place))) {
    }
    bool takes_it = place.ctx && is_common(h);
    bool ok = takes_it && allocate_for_torch(&place, h, r) && run(place.ctx, h, r);
    if (takes_it) ok &= keep_for_stream(args[INPUTS], &place);
    leave_place(&place);
    if (!takes_it) return decline(h);
    PyObject *result = finish(h, r, args[RESULT_TYPE], ok);
    if (result || !PyErr_ExceptionMatches(PyExc_MemoryError)) return result;
    PyErr_Clear();
    Py_RETURN_NOTIMPLEMENTED; /* the general path makes room */
}

static PyObject *call_traced(held_request *h, PyObject *const *args, results *r) {
    for (int k = 0; k < h->request.input_count; k++)
        if (!is_symbol(PyTuple_GetItem(args[INPUTS], k))) return decline(h);
    if (!record_plainly(h->request.operation, args[INPUTS], args[ARGUMENTS], r->count, r->arrays))
        return decline(h);
    return finish(h, r, args[RESULT_TYPE], true);
}

/* NotImplemented for any call but the common one. */
static PyObject *call_plainly(PyObject *const *args, Py_ssize_t count) {
    PyObject *info = count > RETURN_INFO ? args[RETURN_INFO] : Py_False;
    if (count <= OUT || args[OUT] != Py_None || !PyBool_Check(info) || !PyTuple_CheckExact(args[INPUTS]) ||
        PyTuple_Size(args[INPUTS]) == 0)
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *leader = PyTuple_GetItem(args[INPUTS], 0);
    if (!is_numpy_array(leader) && !is_torch_tensor(leader) && !is_symbol(leader)) Py_RETURN_NOTIMPLEMENTED;

    held_request h;
    if (!begin_request(&h, args, count, count)) return NULL;
    results r = {h.operation->output_count + (info == Py_True)};
    if (is_numpy_array(leader)) return call_numpy(&h, args, &r);
    return is_torch_tensor(leader) ? call_torch(&h, args, &r) : call_traced(&h, args, &r);
}

static PyObject *call(PyObject *general_path, PyObject *const *args, Py_ssize_t count) {
    PyObject *result = call_plainly(args, count);
    if (result != Py_NotImplemented) return result;
    Py_DECREF(result);
    PyObject *all = PyTuple_New(count);
    for (Py_ssize_t k = 0; all && k < count; k++) PyTuple_SetItem(all, k, Py_NewRef(args[k]));
    result = all ? PyObject_CallObject(general_path, all) : NULL;
    Py_XDECREF(all);
    return result;
}

static PyObject *with_common_call(PyObject *module, PyObject *general_path) {
    static PyMethodDef definition = {"call", FAST_METHOD(call), NULL};
    return (void)module, PyCFunction_New(&definition, general_path);
}

PyMethodDef common_call_functions[] = {{"with_common_call", with_common_call, METH_O, NULL}, {0}};
