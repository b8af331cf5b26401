/* A call that stands in for a kernel of PyTorch's, under reams.torch.enable. Its results have PyTorch's
 * layouts. Whatever is out of the ordinary is left to PyTorch, which then gives its own answer or its own
 * error. */
#include "torch_kernel.h"

#include "request.h"
#include "torch.h"

#include <string.h>

enum { NAME, INPUTS, ARGUMENTS, LAYOUTS, ARGUMENT_COUNT };

static bool borrow_inputs(held_request *h, PyObject *inputs, torch_place *place) {
    for (; h->count < h->request.input_count; h->count++) {
        h->buffers[h->count].obj = NULL;
        h->tensors[h->count] = borrow_torch(PyTuple_GetItem(inputs, h->count), place);
        if (!h->tensors[h->count]) return false;
    }
    return true;
}

static bool is_empty(const reams_form *form) {
    for (int32_t i = 0; i < form->ndim; i++)
        if (form->shape[i] == 0) return true;
    return false;
}

/* The results are held after the inputs. NULL with no exception if the inputs do not suit the operation. */
static PyObject *allocate_results(torch_place *place, held_request *h, const char *layouts) {
    reams_form forms[MOST_RESULTS];
    const reams_dtype dtype = reams_dtype_of(h->tensors[0]);
    if (dtype > REAMS_COMPLEX128 || reams_infer(&h->request, forms, &forms[h->operation->output_count]))
        return NULL;
    PyObject *results = PyList_New(0);
    for (int k = 0; results && layouts[k]; k++) {
        reams_tensor **view = &h->tensors[h->count];
        *view = NULL, h->buffers[h->count++].obj = NULL;
        if (layouts[k] == '-') continue;
        if (is_empty(&forms[k])) return Py_DECREF(results), NULL;
        results = append(results,
                         new_torch_result(place, &forms[k], layouts[k] == 'c' ? BY_COLUMNS : BY_ROWS, view));
    }
    return results;
}

static bool run(PyObject *ctx, held_request *h) {
    reams_tensor **slots[MOST_RESULTS] = {0}, **results = h->tensors + h->request.input_count;
    for (int k = 0; k < h->count - h->request.input_count; k++) slots[k] = results[k] ? &results[k] : NULL;
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_call(context_of(ctx), &h->request, slots, slots[h->operation->output_count]));
    if (status != REAMS_OK && status != REAMS_ERROR_MEMORY && status != REAMS_ERROR_ARGUMENT)
        raise_status(status);
    return status == REAMS_OK;
}

/* The layouts have a letter for each result and for the status: r for row-major, c for column-major, or - to
 * leave it out. Gives a list, or None for a call that is PyTorch's. */
static PyObject *call_in_kernel(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    held_request h;
    if (!begin_request(&h, args, count, ARGUMENT_COUNT)) return NULL;
    const char *layouts = PyUnicode_AsUTF8AndSize(args[LAYOUTS], NULL);
    if (!layouts) return NULL;
    if ((int)strlen(layouts) != h.operation->output_count + h.operation->has_info)
        return PyErr_Format(PyExc_ValueError, "%s: the layouts \"%s\" do not fit", h.request.operation,
                            layouts);

    torch_place place = {.is_in_kernel = true};
    PyObject *results = NULL;
    if (borrow_inputs(&h, args[INPUTS], &place) && place.ctx)
        results = allocate_results(&place, &h, layouts);
    else
        PyErr_Clear();
    if (results && !run(place.ctx, &h)) Py_CLEAR(results);
    leave_place(&place);
    return let_go(&h, results || PyErr_Occurred() ? results : Py_NewRef(Py_None));
}

/* Waits for a tensor of statuses that a kernel has just made. PyTorch's `any` takes twice as long. */
static PyObject *has_failures(PyObject *module, PyObject *statuses) {
    (void)module;
    torch_place place = {.is_in_kernel = true};
    reams_tensor *view = borrow_torch(statuses, &place);
    reams_status status = REAMS_OK;
    int64_t member = 0;
    UNLOCKED(status = reams_first_failure(view ? context_of(place.ctx) : NULL, view, &member));
    reams_release(view), leave_place(&place);
    return status == REAMS_OK ? PyBool_FromLong(member >= 0) : raise_status(status);
}

PyMethodDef torch_kernel_functions[] = {{"call_in_torch_kernel", FAST_METHOD(call_in_kernel), NULL},
                                        {"has_failures_in_torch", has_failures, METH_O, NULL},
                                        {0}};
