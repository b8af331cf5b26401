/* Calls by name. */
#include "call.h"

#include "handle.h"
#include "request.h"

static bool read_request(held_request *h, PyObject *const *args, Py_ssize_t count, Py_ssize_t expected) {
    if (!begin_request(h, args, count, expected)) return false;
    for (int k = 0; k < h->request.input_count; k++)
        if (!hold(h, PyTuple_GetItem(args[1], k))) return false;
    return true;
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

/* Gives how many leading axes are the batch, in each input and then in the outputs. */
PyObject *module_infer_batch(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    held_request h;
    int32_t axes[REAMS_MAX_INPUTS + 1];
    int64_t widened[REAMS_MAX_INPUTS + 1];
    if (!read_request(&h, args, count, 3)) return let_go(&h, NULL);
    reams_status status = reams_infer_batch(&h.request, axes, &axes[h.count]);
    if (status != REAMS_OK) return let_go(&h, raise_status(status));
    for (int k = 0; k <= h.count; k++) widened[k] = axes[k];
    return let_go(&h, tuple_of(h.count + 1, widened));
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
