/* Problems and their variables, as capsules. reams/optimize/_problem.py gives them classes. */
#include "problem.h"

#include "graph.h"
#include "handle.h"

#include <reams/problem.h>

static const char PROBLEM[] = "reams problem", VARIABLES[] = "reams variables";

static void free_problem(PyObject *capsule) { reams_problem_release(PyCapsule_GetPointer(capsule, PROBLEM)); }

static int to_problem(PyObject *capsule, void **out) {
    return (*out = PyCapsule_GetPointer(capsule, PROBLEM)) != NULL;
}
static int to_variables(PyObject *capsule, void **out) {
    return (*out = PyCapsule_GetPointer(capsule, VARIABLES)) != NULL;
}

/* A handle, which the caller holds, or None. */
static int to_tensor(PyObject *object, const reams_tensor **out) {
    if (object != Py_None && !Py_IS_TYPE(object, handle_type))
        return PyErr_SetString(PyExc_TypeError, "expected a handle"), 0;
    return *out = object == Py_None ? NULL : tensor_in(object), 1;
}

static PyObject *none_unless(reams_status failure) {
    return failure ? raise_status(failure) : Py_NewRef(Py_None);
}

static PyObject *problem_new(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *ctx = NULL;
    reams_problem *problem = NULL;
    reams_dtype dtype = 0;
    if (!PyArg_ParseTuple(args, "O!i", context_type, &ctx, &dtype)) return NULL;
    const reams_status status = reams_problem_new(context_of(ctx), dtype, &problem);
    PyObject *capsule =
        status == REAMS_OK ? PyCapsule_New(problem, PROBLEM, free_problem) : raise_status(status);
    if (!capsule) reams_problem_release(problem);
    return capsule;
}

/* ---- Variables, whose capsules last only as long as their problem's ---- */

/* Takes the values, the manifold, and then what is constant and the two bounds. */
static PyObject *problem_add_variables(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *ctx = NULL;
    reams_problem *problem = NULL;
    reams_variables *variables = NULL;
    const reams_tensor *values = NULL;
    reams_variables_options o = {sizeof o};
    if (!PyArg_ParseTuple(args, "O!O&O&iO&O&O&", context_type, &ctx, to_problem, &problem, to_tensor, &values,
                          &o.manifold, to_tensor, &o.constant, to_tensor, &o.lower, to_tensor, &o.upper))
        return NULL;
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_problem_add_variables(context_of(ctx), problem, values, &o, &variables));
    return status == REAMS_OK ? PyCapsule_New(variables, VARIABLES, NULL) : raise_status(status);
}

static PyObject *variables_set(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *ctx = NULL;
    reams_variables *variables = NULL;
    const reams_tensor *values = NULL;
    if (!PyArg_ParseTuple(args, "O!O&O&", context_type, &ctx, to_variables, &variables, to_tensor, &values))
        return NULL;
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_variables_set(context_of(ctx), variables, values));
    return none_unless(status);
}

/* Gives the values; or if it is given indices, which may be None, their covariances. */
static PyObject *variables_get(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *ctx = NULL;
    reams_variables *variables = NULL;
    const reams_tensor *indices = NULL;
    reams_tensor *result = NULL;
    if (!PyArg_ParseTuple(args, "O!O&|O&", context_type, &ctx, to_variables, &variables, to_tensor, &indices))
        return NULL;
    const bool wants_values = PyTuple_Size(args) == 2;
    reams_status status = REAMS_OK;
    UNLOCKED(status = wants_values
                          ? reams_variables_get(context_of(ctx), variables, &result)
                          : reams_variables_covariance(context_of(ctx), variables, indices, &result));
    return handle_result(status, result);
}

/* ---- Residuals ---- */

/* Each is a pair of variables or None, and a handle or None. PyMem_Free releases the array. */
static reams_residual_argument *read_residual_arguments(PyObject *list) {
    reams_residual_argument *arguments = PyMem_Calloc((size_t)PyList_Size(list), sizeof *arguments);
    if (!arguments) return PyErr_NoMemory(), NULL;
    for (Py_ssize_t k = 0; k < PyList_Size(list); k++) {
        PyObject *variables = NULL;
        if (!PyArg_ParseTuple(PyList_GetItem(list, k), "OO&", &variables, to_tensor, &arguments[k].tensor) ||
            (variables != Py_None && !to_variables(variables, (void **)&arguments[k].variables)))
            return PyMem_Free(arguments), NULL;
    }
    return arguments;
}

/* Takes a graph with its inputs and outputs, an argument for each input, and the loss with its scale. */
static PyObject *problem_add_residuals(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *ctx = NULL, *inputs = NULL, *outputs = NULL, *list = NULL;
    reams_problem *problem = NULL;
    reams_graph *graph = NULL;
    reams_program *program = NULL;
    reams_residuals r = {sizeof r};
    reams_subgraph f;
    if (!PyArg_ParseTuple(args, "O!O&O&OOO!id", context_type, &ctx, to_problem, &problem, to_graph, &graph,
                          &inputs, &outputs, &PyList_Type, &list, &r.loss, &r.loss_scale))
        return NULL;
    reams_residual_argument *arguments =
        read_subgraph(inputs, outputs, &f) ? read_residual_arguments(list) : NULL;
    reams_status status =
        arguments ? reams_program_new(graph, &f, REAMS_UNCHECKED, &program) : REAMS_ERROR_ARGUMENT;
    r.argument_count = (int32_t)PyList_Size(list), r.arguments = arguments, r.program = program;
    if (status == REAMS_OK) UNLOCKED(status = reams_problem_add_residuals(context_of(ctx), problem, &r));
    reams_program_release(program), PyMem_Free(arguments), release_subgraph(&f);
    return none_unless(status);
}

/* ---- Solving ---- */

static PyObject *step_tuple(const reams_problem_step *s) {
    return Py_BuildValue("LdddOi", (long long)s->iteration, s->cost, s->damping, s->seconds,
                         s->accepted ? Py_True : Py_False, s->linear_iterations);
}

/* Stops the solve if the callback returns true or raises. */
static int32_t call_back(void *callback, const reams_problem_step *step) {
    PyGILState_STATE held = PyGILState_Ensure();
    PyObject *answer = PyObject_CallFunction(callback, "(N)", step_tuple(step));
    const bool stops = !answer || PyObject_IsTrue(answer);
    Py_XDECREF(answer);
    PyGILState_Release(held);
    return stops;
}

static PyObject *summary_tuple(const reams_problem_summary *s) {
    PyObject *steps = PyList_New(0);
    for (int64_t k = 0; steps && k <= s->iterations; k++) steps = append(steps, step_tuple(&s->history[k]));
    return Py_BuildValue("N(ddddd)ddOsLsLLL", steps, s->analysis_seconds, s->residual_seconds,
                         s->jacobian_seconds, s->linear_seconds, s->total_seconds, s->cost, s->initial_cost,
                         s->converged ? Py_True : Py_False, reams_stop_name(s->reason),
                         (long long)s->iterations, reams_linear_solver_name(s->linear_solver),
                         (long long)s->residuals, (long long)s->unknowns, (long long)s->eliminated);
}

/* Takes the linear solver, the most iterations, the tolerance, and a callback or None. */
static PyObject *problem_solve(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *ctx = NULL;
    reams_problem *problem = NULL;
    reams_problem_options o = {sizeof o};
    const reams_problem_summary *summary = NULL;
    if (!PyArg_ParseTuple(args, "O!O&ildO", context_type, &ctx, to_problem, &problem, &o.linear_solver,
                          &o.max_iterations, &o.tolerance, &o.user))
        return NULL;
    if (o.user != Py_None) o.progress = call_back;
    reams_status status = REAMS_OK;
    UNLOCKED(status = reams_problem_solve(context_of(ctx), problem, &o, &summary));
    return status == REAMS_OK && !PyErr_Occurred() ? summary_tuple(summary) : raise_status(status);
}

PyMethodDef problem_functions[] = {{"problem_new", problem_new, METH_VARARGS, NULL},
                                   {"problem_add_variables", problem_add_variables, METH_VARARGS, NULL},
                                   {"problem_add_residuals", problem_add_residuals, METH_VARARGS, NULL},
                                   {"problem_solve", problem_solve, METH_VARARGS, NULL},
                                   {"variables_get", variables_get, METH_VARARGS, NULL},
                                   {"variables_set", variables_set, METH_VARARGS, NULL},
                                   {0}};
