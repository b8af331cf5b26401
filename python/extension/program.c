/* Programs, as capsules that reams/_graph.py wraps. The caller knows how many inputs one has. */
#include "program.h"

#include "graph.h"
#include "handle.h"
#include "latest_context.h"
#include "numpy.h"
#include "torch.h"

static const char PROGRAM[] = "reams program";

static void free_program(PyObject *capsule) { reams_program_release(PyCapsule_GetPointer(capsule, PROGRAM)); }

static int to_program(PyObject *capsule, void **out) {
    return (*out = PyCapsule_GetPointer(capsule, PROGRAM)) != NULL;
}

static PyObject *program_object(reams_status status, reams_program *program) {
    PyObject *capsule =
        status == REAMS_OK ? PyCapsule_New(program, PROGRAM, free_program) : raise_status(status);
    if (!capsule) reams_program_release(program);
    return capsule;
}

static PyObject *program_new(PyObject *module, PyObject *args) {
    (void)module;
    reams_graph *graph = NULL;
    reams_program *program = NULL;
    PyObject *inputs = NULL, *outputs = NULL, *capsule = NULL;
    unsigned flags = 0;
    if (!PyArg_ParseTuple(args, "O&OOI", to_graph, &graph, &inputs, &outputs, &flags)) return NULL;
    reams_subgraph f;
    if (read_subgraph(inputs, outputs, &f)) {
        reams_status status = reams_program_new(graph, &f, flags, &program);
        capsule = program_object(status, program);
    }
    release_subgraph(&f);
    return capsule;
}

static int32_t count_outputs(const reams_program *program) {
    int32_t count = 0;
    while (reams_program_output(program, count)) count++;
    return count;
}

static PyObject *graph_call(PyObject *module, PyObject *args) {
    (void)module;
    reams_graph *graph = NULL;
    reams_program *program = NULL;
    PyObject *inputs = NULL;
    if (!PyArg_ParseTuple(args, "O&O&O", to_graph, &graph, to_program, &program, &inputs)) return NULL;
    const int32_t count = count_outputs(program);
    reams_value **values = array_of_values(inputs, count);
    if (!values) return NULL;
    reams_value **outputs = values + PyList_Size(inputs);
    PyObject *list = list_of_values(reams_graph_call(graph, program, values, outputs), count, outputs);
    PyMem_Free((void *)values);
    return list;
}

static PyObject *list_forms(PyObject *capsule, const reams_form *(*form_at)(const reams_program *, int32_t)) {
    reams_program *program = NULL;
    PyObject *forms = to_program(capsule, (void **)&program) ? PyList_New(0) : NULL;
    for (int32_t k = 0; forms && form_at(program, k); k++) {
        const reams_form *form = form_at(program, k);
        forms = append(forms, Py_BuildValue("iN", form->dtype, tuple_of(form->ndim, form->shape)));
    }
    return forms;
}

static PyObject *program_inputs(PyObject *module, PyObject *capsule) {
    return (void)module, list_forms(capsule, reams_program_input);
}
static PyObject *program_outputs(PyObject *module, PyObject *capsule) {
    return (void)module, list_forms(capsule, reams_program_output);
}

static PyObject *program_resize(PyObject *module, PyObject *args) {
    (void)module;
    reams_program *program = NULL, *resized = NULL;
    int input = 0, axis = 0;
    long long extent = 0;
    if (!PyArg_ParseTuple(args, "O&iiL", to_program, &program, &input, &axis, &extent)) return NULL;
    const reams_status status = reams_program_resize(program, input, axis, extent, &resized);
    return program_object(status, resized);
}

/* Takes a program, a list with a truth value for each input, and the extent. */
static PyObject *program_batch(PyObject *module, PyObject *args) {
    (void)module;
    reams_program *program = NULL, *batched = NULL;
    PyObject *chosen = NULL;
    long long extent = 0;
    if (!PyArg_ParseTuple(args, "O&O!L", to_program, &program, &PyList_Type, &chosen, &extent)) return NULL;
    int32_t *is_batched = PyMem_Calloc((size_t)PyList_Size(chosen), sizeof *is_batched);
    if (!is_batched) return PyErr_NoMemory();
    for (Py_ssize_t k = 0; k < PyList_Size(chosen); k++) is_batched[k] = PyList_GetItem(chosen, k) == Py_True;
    const reams_status status = reams_program_batch(program, is_batched, extent, &batched);
    PyMem_Free(is_batched);
    return program_object(status, batched);
}

static PyObject *program_save(PyObject *module, PyObject *capsule) {
    (void)module;
    reams_program *program = NULL;
    int64_t length = 0;
    if (!to_program(capsule, (void **)&program)) return NULL;
    reams_status status = reams_program_save(program, NULL, 0, &length);
    PyObject *bytes = status == REAMS_OK ? PyBytes_FromStringAndSize(NULL, length) : NULL;
    if (bytes) status = reams_program_save(program, PyBytes_AsString(bytes), length, &length);
    if (status != REAMS_OK) Py_XDECREF(bytes);
    return status == REAMS_OK ? bytes : raise_status(status);
}

static PyObject *program_load(PyObject *module, PyObject *saved) {
    (void)module;
    reams_program *program = NULL;
    char *bytes = NULL;
    Py_ssize_t length = 0;
    if (PyBytes_AsStringAndSize(saved, &bytes, &length)) return NULL;
    const reams_status status = reams_program_load(bytes, length, &program);
    return program_object(status, program);
}

static PyObject *program_prepare(PyObject *module, PyObject *args) {
    (void)module;
    reams_program *program = NULL;
    PyObject *ctx = NULL;
    reams_status status = REAMS_OK;
    if (!PyArg_ParseTuple(args, "O!O&", context_type, &ctx, to_program, &program)) return NULL;
    UNLOCKED(status = reams_program_prepare(context_of(ctx), program));
    return status == REAMS_OK ? Py_NewRef(Py_None) : raise_status(status);
}

/* Gives the count of kernels, and the text. */
static PyObject *program_explain(PyObject *module, PyObject *args) {
    (void)module;
    enum { MOST_BYTES = 1 << 20 };
    reams_program *program = NULL;
    PyObject *ctx = NULL;
    if (!PyArg_ParseTuple(args, "O!O&", context_type, &ctx, to_program, &program)) return NULL;
    char *text = PyMem_Malloc(MOST_BYTES);
    if (!text) return PyErr_NoMemory();
    int64_t kernels = 0;
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_program_explain(context_of(ctx), program, &kernels, text, MOST_BYTES));
    PyObject *both =
        status == REAMS_OK ? Py_BuildValue("Ls", (long long)kernels, text) : raise_status(status);
    PyMem_Free(text);
    return both;
}

/* ---- Running ---- */

/* The inputs, and then the outputs: NULL for one that is to be allocated. */
typedef struct operands {
    Py_ssize_t input_count, count;
    reams_tensor **tensors, ***slots;
    Py_buffer *buffers; /* or NULL, if none is held */
} operands;

/* Release them even if this fails. */
static bool new_operands(operands *o, Py_ssize_t inputs, Py_ssize_t outputs) {
    const size_t count = (size_t)(inputs + outputs);
    *o = (operands){inputs, inputs + outputs, (reams_tensor **)PyMem_Calloc(count, sizeof(reams_tensor *)),
                    (reams_tensor ***)PyMem_Calloc(count, sizeof *o->slots)};
    if (!o->tensors || !o->slots) return o->count = 0, PyErr_NoMemory(), false;
    for (size_t k = 0; k < count; k++) o->slots[k] = &o->tensors[k];
    return true;
}

static void release_operands(const operands *o) {
    for (Py_ssize_t k = 0; k < o->count; k++) {
        reams_release(o->tensors[k]);
        if (o->buffers && o->buffers[k].obj) PyBuffer_Release(&o->buffers[k]);
    }
    PyMem_Free((void *)o->tensors), PyMem_Free((void *)o->slots), PyMem_Free(o->buffers);
}

static bool run(PyObject *ctx, const reams_program *program, const operands *o) {
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_program_run(context_of(ctx), program, (const reams_tensor *const *)o->tensors,
                                        o->slots + o->input_count));
    return status == REAMS_OK || raise_status(status);
}

static bool hold_operands(operands *o, PyObject *inputs, PyObject *outputs) {
    o->buffers = PyMem_Calloc((size_t)o->count, sizeof *o->buffers);
    if (!o->buffers) return PyErr_NoMemory(), false;
    for (Py_ssize_t k = 0; k < o->count && !PyErr_Occurred(); k++) {
        PyObject *item =
            k < o->input_count ? PyTuple_GetItem(inputs, k) : PyTuple_GetItem(outputs, k - o->input_count);
        o->tensors[k] = item == Py_None ? NULL : tensor_of(item, &o->buffers[k]);
    }
    return !PyErr_Occurred();
}

/* Each output is a handle to write into, or None to allocate it. Gives a handle for each. */
static PyObject *program_run(PyObject *module, PyObject *args) {
    (void)module;
    reams_program *program = NULL;
    PyObject *ctx = NULL, *inputs = NULL, *outputs = NULL, *tuple = NULL;
    if (!PyArg_ParseTuple(args, "O!O&O!O!", context_type, &ctx, to_program, &program, &PyTuple_Type, &inputs,
                          &PyTuple_Type, &outputs))
        return NULL;
    operands o;
    if (new_operands(&o, PyTuple_Size(inputs), PyTuple_Size(outputs)) && hold_operands(&o, inputs, outputs) &&
        run(ctx, program, &o))
        tuple = PyTuple_New(o.count - o.input_count);
    for (Py_ssize_t k = o.input_count; tuple && k < o.count; k++) {
        PyObject *handle = handle_result(REAMS_OK, reams_retain(o.tensors[k]));
        if (!handle || PyTuple_SetItem(tuple, k - o.input_count, handle)) Py_CLEAR(tuple);
    }
    release_operands(&o);
    return tuple;
}

/* ---- The common run, as in common_call.c. These give a list of arrays, or None for the general path. ----
 */

static PyObject *decline(void) {
    PyErr_Clear();
    Py_RETURN_NONE;
}

static PyObject *run_on_numpy(const reams_program *program, PyObject *arrays, const operands *o) {
    PyObject *ctx = find_context(ON_CPU, NULL, Py_None);
    if (!ctx) return NULL;
    bool takes_it = true;
    for (Py_ssize_t k = 0; takes_it && k < o->input_count; k++)
        takes_it = (o->tensors[k] = borrow_numpy(PyTuple_GetItem(arrays, k), ctx)) != NULL;
    PyObject *results = !takes_it ? decline() : run(ctx, program, o) ? PyList_New(0) : NULL;
    for (Py_ssize_t k = o->input_count; takes_it && results && k < o->count; k++)
        results = append(results, numpy_result(o->tensors[k])), o->tensors[k] = NULL;
    Py_DECREF(ctx);
    return results;
}

static bool borrow_from_torch(PyObject *arrays, const operands *o, torch_place *place) {
    for (Py_ssize_t k = 0; k < o->input_count; k++)
        if (!(o->tensors[k] = borrow_torch(PyTuple_GetItem(arrays, k), place))) return false;
    return place->ctx;
}

static PyObject *allocate_for_torch(const reams_program *program, torch_place *place, const operands *o) {
    PyObject *results = PyList_New(0);
    for (Py_ssize_t k = o->input_count; results && k < o->count; k++) {
        const reams_form *form = reams_program_output(program, (int32_t)(k - o->input_count));
        results = append(results, new_torch_result(place, form, BY_ROWS, o->slots[k]));
    }
    return results;
}

static bool lacks_room(void) { return PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_MemoryError); }

static PyObject *run_on_torch(const reams_program *program, PyObject *arrays, const operands *o) {
    torch_place place = {0};
    const bool takes_it = borrow_from_torch(arrays, o, &place);
    PyObject *results = takes_it ? allocate_for_torch(program, &place, o) : NULL;
    const bool has_run = results && run(place.ctx, program, o);
    if (results && (!keep_for_stream(arrays, &place) || !has_run)) Py_CLEAR(results);
    leave_place(&place);
    return !takes_it || lacks_room() ? decline() : results;
}

/* Takes a program and a tuple of arrays. */
static PyObject *program_run_plainly(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    reams_program *program = NULL;
    if (count != 2) return PyErr_Format(PyExc_TypeError, "expected 2 arguments, got %zd", count);
    PyObject *leader = to_program(args[0], (void **)&program) ? PyTuple_GetItem(args[1], 0) : NULL;
    if (!leader) return NULL;
    if (!is_numpy_array(leader) && !is_torch_tensor(leader)) Py_RETURN_NONE;
    operands o;
    PyObject *results = new_operands(&o, PyTuple_Size(args[1]), count_outputs(program))
                            ? (is_numpy_array(leader) ? run_on_numpy : run_on_torch)(program, args[1], &o)
                            : NULL;
    release_operands(&o);
    return results;
}

/* ---- In the place of a kernel of PyTorch's, as in torch_kernel.c ---- */

/* From a shape, strides, and how many of the program's next outputs lie end to end in it. */
static PyObject *allocate_pieces(const reams_program *program, torch_place *place, PyObject *layout,
                                 const operands *o, int32_t *next) {
    PyObject *shape = NULL, *strides = NULL, *x = NULL;
    int pieces = 0;
    char *data = NULL;
    if (!PyArg_ParseTuple(layout, "OOi", &shape, &strides, &pieces)) return NULL;
    if (pieces < 1 || pieces > o->count - o->input_count - *next)
        return PyErr_Format(PyExc_ValueError, "the layouts do not fit the program");
    x = new_torch_tensor(place, reams_program_output(program, *next)->dtype, shape, strides, &data);
    for (; x && pieces--; ++*next) {
        const reams_form *form = reams_program_output(program, *next);
        reams_tensor **piece = o->slots[o->input_count + *next];
        const reams_status status =
            reams_wrap(context_of(place->ctx), data, form->dtype, form->ndim, form->shape, NULL, NULL, piece);
        if (status != REAMS_OK) return Py_DECREF(x), raise_status(status);
        data += reams_size(*piece) * reams_dtype_size(form->dtype);
    }
    return x;
}

static PyObject *run_in_layouts(const reams_program *program, PyObject *arrays, PyObject *layouts,
                                const operands *o) {
    torch_place place = {.is_in_kernel = true};
    const bool takes_it = borrow_from_torch(arrays, o, &place);
    PyObject *results = takes_it ? PyList_New(0) : NULL;
    for (int32_t k = 0, next = 0; results && k < PyTuple_Size(layouts); k++)
        results = append(results, allocate_pieces(program, &place, PyTuple_GetItem(layouts, k), o, &next));
    if (results && !run(place.ctx, program, o)) Py_CLEAR(results);
    leave_place(&place);
    return !takes_it || lacks_room() ? decline() : results;
}

/* Takes a program, a tuple of tensors and one of layouts. Gives a tensor for each of those, or None for a run
 * that is PyTorch's. */
static PyObject *program_run_in_torch_kernel(PyObject *module, PyObject *args) {
    (void)module;
    reams_program *program = NULL;
    PyObject *arrays = NULL, *layouts = NULL;
    if (!PyArg_ParseTuple(args, "O&O!O!", to_program, &program, &PyTuple_Type, &arrays, &PyTuple_Type,
                          &layouts))
        return NULL;
    operands o;
    PyObject *results = new_operands(&o, PyTuple_Size(arrays), count_outputs(program))
                            ? run_in_layouts(program, arrays, layouts, &o)
                            : NULL;
    release_operands(&o);
    return results;
}

PyMethodDef program_functions[] = {
    {"program_new", program_new, METH_VARARGS, NULL},
    {"graph_call", graph_call, METH_VARARGS, NULL},
    {"program_inputs", program_inputs, METH_O, NULL},
    {"program_outputs", program_outputs, METH_O, NULL},
    {"program_resize", program_resize, METH_VARARGS, NULL},
    {"program_batch", program_batch, METH_VARARGS, NULL},
    {"program_save", program_save, METH_O, NULL},
    {"program_load", program_load, METH_O, NULL},
    {"program_prepare", program_prepare, METH_VARARGS, NULL},
    {"program_explain", program_explain, METH_VARARGS, NULL},
    {"program_run", program_run, METH_VARARGS, NULL},
    {"program_run_plainly", FAST_METHOD(program_run_plainly), NULL},
    {"program_run_in_torch_kernel", program_run_in_torch_kernel, METH_VARARGS, NULL},
    {0}};
