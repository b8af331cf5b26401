/* Sparse matrices and their solvers, as capsules. reams/sparse.py gives them classes. */
#include "sparse.h"

#include "handle.h"

#include <errno.h>

static const char MATRIX[] = "reams.sparse.Matrix", SOLVER[] = "reams.sparse.Solver";

enum { MOST_VECTORS = 4 };

static void drop_matrix(PyObject *capsule) { reams_sparse_release(PyCapsule_GetPointer(capsule, MATRIX)); }
static void drop_solver(PyObject *capsule) { reams_solver_release(PyCapsule_GetPointer(capsule, SOLVER)); }

/* Converters for PyArg_ParseTuple. */
static int to_context(PyObject *object, reams_context **ctx) {
    if (!Py_IS_TYPE(object, context_type)) return PyErr_SetString(PyExc_TypeError, "expected a context"), 0;
    return *ctx = context_of(object), 1;
}

static int to_matrix(PyObject *object, void **a) {
    return (*a = PyCapsule_GetPointer(object, MATRIX)) != NULL;
}
static int to_solver(PyObject *object, void **s) {
    return (*s = PyCapsule_GetPointer(object, SOLVER)) != NULL;
}

/* The tensors of a call, each NULL for None, and the buffers that they view. */
typedef struct vectors {
    PyObject *objects[MOST_VECTORS];
    reams_tensor *tensors[MOST_VECTORS];
    Py_buffer buffers[MOST_VECTORS];
} vectors;

static bool hold_vectors(vectors *v) {
    for (int k = 0; k < MOST_VECTORS; k++) {
        if (!v->objects[k] || v->objects[k] == Py_None) continue;
        v->tensors[k] = tensor_of(v->objects[k], &v->buffers[k]);
        if (!v->tensors[k]) return false;
    }
    return true;
}

static PyObject *drop_vectors(vectors *v, PyObject *result) {
    for (int k = 0; k < MOST_VECTORS; k++) {
        reams_release(v->tensors[k]);
        if (v->buffers[k].obj) PyBuffer_Release(&v->buffers[k]);
    }
    return result;
}

/* A handle on the output, unless the caller gave one to write into. */
static PyObject *output_of(vectors *v, int k) {
    return v->objects[k] == Py_None ? handle_result(REAMS_OK, reams_retain(v->tensors[k]))
                                    : Py_NewRef(Py_None);
}

/* ---- Matrices ---- */

static PyObject *matrix_result(reams_status status, reams_sparse *a) {
    PyObject *capsule = status == REAMS_OK ? PyCapsule_New(a, MATRIX, drop_matrix) : raise_status(status);
    if (!capsule) reams_sparse_release(a);
    return capsule;
}

static PyObject *sparse_new(PyObject *module, PyObject *args) {
    reams_context *ctx = NULL;
    reams_sparse *a = NULL;
    long long rows = 0, cols = 0;
    int is_csr = 0;
    vectors v = {0};
    if (!PyArg_ParseTuple(args, "O&p(LL)(OOO)", to_context, &ctx, &is_csr, &rows, &cols, &v.objects[0],
                          &v.objects[1], &v.objects[2]) ||
        !hold_vectors(&v))
        return (void)module, drop_vectors(&v, NULL);
    reams_status status = REAMS_OK;
    UNLOCKED(status = (is_csr ? reams_sparse_from_csr : reams_sparse_from_triplets)(
                 ctx, rows, cols, v.tensors[0], v.tensors[1], v.tensors[2], &a));
    return drop_vectors(&v, matrix_result(status, a));
}

/* Gives a matrix, or a handle on a dense one. */
static PyObject *sparse_load(PyObject *module, PyObject *args) {
    (void)module;
    reams_context *ctx = NULL;
    reams_sparse *a = NULL;
    reams_tensor *dense = NULL;
    const char *path = NULL;
    if (!PyArg_ParseTuple(args, "O&y", to_context, &ctx, &path)) return NULL;
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_load_matrix_market(ctx, path, &a, &dense)); /* relocking keeps errno */
    if (status == REAMS_ERROR_FILE && errno) return PyErr_SetFromErrnoWithFilename(PyExc_OSError, path);
    return dense ? handle_result(status, dense) : matrix_result(status, a);
}

static PyObject *sparse_describe(PyObject *module, PyObject *capsule) {
    (void)module;
    const reams_sparse *a = PyCapsule_GetPointer(capsule, MATRIX);
    if (!a) return NULL;
    return Py_BuildValue("NLi", tuple_of(2, reams_sparse_shape(a)), (long long)reams_sparse_entries(a),
                         reams_sparse_dtype(a));
}

static PyObject *sparse_arrays(PyObject *module, PyObject *args) {
    (void)module;
    reams_context *ctx = NULL;
    reams_sparse *a = NULL;
    reams_tensor *offsets = NULL, *indices = NULL, *values = NULL;
    if (!PyArg_ParseTuple(args, "O&O&", to_context, &ctx, to_matrix, &a)) return NULL;
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_sparse_to_csr(ctx, a, &offsets, &indices, &values));
    if (status != REAMS_OK) return raise_status(status);
    return Py_BuildValue("NNN", handle_result(status, offsets), handle_result(status, indices),
                         handle_result(status, values));
}

static PyObject *sparse_set_values(PyObject *module, PyObject *args) {
    reams_context *ctx = NULL;
    reams_sparse *a = NULL;
    vectors v = {0};
    if (!PyArg_ParseTuple(args, "O&O&O", to_context, &ctx, to_matrix, &a, &v.objects[0]) || !hold_vectors(&v))
        return (void)module, drop_vectors(&v, NULL);
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_sparse_set_values(ctx, a, v.tensors[0]));
    return drop_vectors(&v, status == REAMS_OK ? Py_NewRef(Py_None) : raise_status(status));
}

static PyObject *sparse_multiply(PyObject *module, PyObject *args) {
    reams_context *ctx = NULL;
    reams_sparse *a = NULL;
    int transposed = 0;
    vectors v = {0};
    if (!PyArg_ParseTuple(args, "O&O&pOO", to_context, &ctx, to_matrix, &a, &transposed, &v.objects[0],
                          &v.objects[1]) ||
        !hold_vectors(&v))
        return (void)module, drop_vectors(&v, NULL);
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_sparse_multiply(ctx, a, v.tensors[0], transposed, &v.tensors[1]));
    return drop_vectors(&v, status == REAMS_OK ? output_of(&v, 1) : raise_status(status));
}

/* ---- Solvers ---- */

/* The sizes of the blocks are None, or contiguous int64 in the host's memory. */
static PyObject *solver_new(PyObject *module, PyObject *args) {
    reams_context *ctx = NULL;
    reams_sparse *a = NULL;
    reams_solver *solver = NULL;
    reams_solver_options options = {sizeof options};
    vectors v = {0};
    if (!PyArg_ParseTuple(args, "O&O&iiO", to_context, &ctx, to_matrix, &a, &options.method,
                          &options.preconditioner, &v.objects[0]) ||
        !hold_vectors(&v))
        return (void)module, drop_vectors(&v, NULL);
    options.block_sizes = reams_data(v.tensors[0]), options.block_count = reams_size(v.tensors[0]);
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_solver_new(ctx, a, &options, &solver));
    PyObject *capsule =
        status == REAMS_OK ? PyCapsule_New(solver, SOLVER, drop_solver) : raise_status(status);
    if (!capsule) reams_solver_release(solver);
    return drop_vectors(&v, capsule);
}

/* Stops the solve if the callback returns true or raises, or if a signal's handler raises. */
static int32_t report_progress(void *callback, int64_t iterations, const reams_iteration *step) {
    PyGILState_STATE held = PyGILState_Ensure();
    bool stop = PyErr_CheckSignals();
    if (!stop && callback != Py_None) {
        PyObject *answer = PyObject_CallFunction(callback, "Ldd", (long long)iterations, step->residual,
                                                 step->normal_residual);
        stop = !answer || PyObject_IsTrue(answer);
        Py_XDECREF(answer);
    }
    PyGILState_Release(held);
    return stop;
}

static PyObject *describe_solve(PyObject *x, const reams_summary *s) {
    PyObject *history = PyByteArray_FromStringAndSize((const char *)s->history,
                                                      s->history_count * (int64_t)sizeof *s->history);
    return Py_BuildValue("NOLsdddNN", x, s->converged ? Py_True : Py_False, (long long)s->iterations,
                         reams_stop_name(s->reason), s->residual_norm, s->damping_norm, s->normal_residual,
                         history, list_of_events(s->events, s->event_count));
}

/* The vectors are (b, damp, x0, x), and the limits (tolerance, q_tolerance, max_iterations,
 * progress_interval). */
static PyObject *solver_run(PyObject *module, PyObject *args) {
    reams_context *ctx = NULL;
    reams_solver *solver = NULL;
    reams_sparse_lstsq_options options = {sizeof options, .progress = report_progress};
    const reams_summary *summary = NULL;
    vectors v = {0};
    if (!PyArg_ParseTuple(args, "O&O&(OOOO)(ddll)O", to_context, &ctx, to_solver, &solver, &v.objects[0],
                          &v.objects[1], &v.objects[2], &v.objects[3], &options.tolerance,
                          &options.q_tolerance, &options.max_iterations, &options.progress_interval,
                          &options.user) ||
        !hold_vectors(&v))
        return (void)module, drop_vectors(&v, NULL);
    options.damp = v.tensors[1], options.x0 = v.tensors[2];
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_sparse_lstsq(ctx, solver, v.tensors[0], &options, &v.tensors[3], &summary));
    if (PyErr_Occurred()) return drop_vectors(&v, NULL);
    return drop_vectors(&v, status == REAMS_OK ? describe_solve(output_of(&v, 3), summary)
                                               : raise_status(status));
}

PyMethodDef sparse_functions[] = {{"sparse_new", sparse_new, METH_VARARGS, NULL},
                                  {"sparse_load", sparse_load, METH_VARARGS, NULL},
                                  {"sparse_describe", sparse_describe, METH_O, NULL},
                                  {"sparse_arrays", sparse_arrays, METH_VARARGS, NULL},
                                  {"sparse_set_values", sparse_set_values, METH_VARARGS, NULL},
                                  {"sparse_multiply", sparse_multiply, METH_VARARGS, NULL},
                                  {"solver_new", solver_new, METH_VARARGS, NULL},
                                  {"solver_run", solver_run, METH_VARARGS, NULL},
                                  {0}};
