/* Workspaces and nets, as capsules that reams/net.py wraps. */
#include "net.h"

#include "handle.h"

static const char WORKSPACE[] = "reams workspace", NET[] = "reams net";

static void free_workspace(PyObject *capsule) {
    reams_workspace_release(PyCapsule_GetPointer(capsule, WORKSPACE));
}
static void free_net(PyObject *capsule) { reams_net_release(PyCapsule_GetPointer(capsule, NET)); }

/* Converters for "O&". */
static int to_workspace(PyObject *capsule, void **out) {
    return (*out = PyCapsule_GetPointer(capsule, WORKSPACE)) != NULL;
}
static int to_net(PyObject *capsule, void **out) {
    return (*out = PyCapsule_GetPointer(capsule, NET)) != NULL;
}

static PyObject *none_or_error(reams_status status) {
    return status == REAMS_OK ? Py_NewRef(Py_None) : raise_status(status);
}

/* ---- Workspaces ---- */

static PyObject *workspace_new(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    reams_workspace *workspace = NULL;
    reams_status status = reams_workspace_new(&workspace);
    PyObject *capsule =
        status == REAMS_OK ? PyCapsule_New(workspace, WORKSPACE, free_workspace) : raise_status(status);
    if (!capsule) reams_workspace_release(workspace);
    return capsule;
}

static PyObject *workspace_put(PyObject *module, PyObject *args) {
    (void)module;
    reams_workspace *workspace = NULL;
    const char *name = NULL;
    PyObject *handle = NULL;
    if (!PyArg_ParseTuple(args, "O&sO!", to_workspace, &workspace, &name, handle_type, &handle)) return NULL;
    return none_or_error(reams_workspace_put(workspace, name, tensor_in(handle)));
}

/* Gives the tensor, and if asked removes it too. */
static PyObject *workspace_get(PyObject *module, PyObject *args) {
    (void)module;
    reams_workspace *workspace = NULL;
    reams_tensor *tensor = NULL;
    const char *name = NULL;
    int removes = 0;
    if (!PyArg_ParseTuple(args, "O&sp", to_workspace, &workspace, &name, &removes)) return NULL;
    if (reams_workspace_get(workspace, name, &tensor) != REAMS_OK)
        return PyErr_Format(PyExc_KeyError, "%s", name);
    if (removes) reams_workspace_remove(workspace, name);
    return handle_result(REAMS_OK, tensor);
}

static PyObject *workspace_name_at(PyObject *module, PyObject *args) {
    (void)module;
    reams_workspace *workspace = NULL;
    int index = 0;
    if (!PyArg_ParseTuple(args, "O&i", to_workspace, &workspace, &index)) return NULL;
    return Py_BuildValue("z", reams_workspace_name_at(workspace, index));
}

/* ---- Nets ---- */

static bool fits(PyObject *tuple, Py_ssize_t step, const char *what, int most) {
    if (PyTuple_Size(tuple) > most)
        PyErr_Format(PyExc_ValueError, "step %zd: a step has at most %d %s, got %zd", step, most, what,
                     PyTuple_Size(tuple));
    return !PyErr_Occurred();
}

static bool read_names(PyObject *tuple, const char *format, const char **names) {
    for (Py_ssize_t k = 0; k < PyTuple_Size(tuple); k++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, k), format, &names[k])) return false;
    return true;
}

/* A step is (operation, inputs, outputs, info, arguments), and an argument is (name, text, number). */
static bool read_step(PyObject *steps, Py_ssize_t index, reams_net_step *step) {
    PyObject *inputs = NULL, *outputs = NULL, *arguments = NULL;
    bool read = PyArg_ParseTuple(PyTuple_GetItem(steps, index), "sOOzO", &step->operation, &inputs, &outputs,
                                 &step->info, &arguments) &&
                fits(inputs, index, "inputs", REAMS_MAX_INPUTS) &&
                fits(outputs, index, "outputs", REAMS_MAX_OUTPUTS) &&
                fits(arguments, index, "parameters", REAMS_MAX_PARAMETERS) &&
                read_names(inputs, "s", step->inputs) && read_names(outputs, "z", step->outputs);
    for (Py_ssize_t k = 0; read && k < PyTuple_Size(arguments); k++) {
        reams_argument *a = &step->arguments[k];
        read = PyArg_ParseTuple(PyTuple_GetItem(arguments, k), "szd", &a->name, &a->text, &a->number);
    }
    return read;
}

static PyObject *net_new(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *ctx = NULL, *given = NULL, *capsule = NULL;
    reams_workspace *workspace = NULL;
    reams_net *net = NULL;
    if (!PyArg_ParseTuple(args, "O!O&O!", context_type, &ctx, to_workspace, &workspace, &PyTuple_Type,
                          &given))
        return NULL;
    Py_ssize_t count = PyTuple_Size(given), read = 0;
    reams_net_step *steps = PyMem_Calloc((size_t)count, sizeof *steps);
    if (!steps) return PyErr_NoMemory();
    while (read < count && read_step(given, read, &steps[read])) read++;
    if (read == count) {
        reams_status status = reams_net_new(context_of(ctx), workspace, (int32_t)count, steps, &net);
        capsule = status == REAMS_OK ? PyCapsule_New(net, NET, free_net) : raise_status(status);
    }
    if (!capsule) reams_net_release(net);
    PyMem_Free(steps);
    return capsule;
}

static PyObject *call_on_net(PyObject *args, reams_status (*function)(const reams_context *, reams_net *)) {
    PyObject *ctx = NULL;
    reams_net *net = NULL;
    reams_status status = REAMS_OK;
    if (!PyArg_ParseTuple(args, "O!O&", context_type, &ctx, to_net, &net)) return NULL;
    UNLOCKED(status = function(context_of(ctx), net));
    return none_or_error(status);
}

static PyObject *net_prepare(PyObject *module, PyObject *args) {
    return (void)module, call_on_net(args, reams_net_prepare);
}
static PyObject *net_run(PyObject *module, PyObject *args) {
    return (void)module, call_on_net(args, reams_net_run);
}

static PyObject *net_fuse(PyObject *module, PyObject *capsule) {
    (void)module;
    reams_net *net = PyCapsule_GetPointer(capsule, NET);
    return net ? none_or_error(reams_net_fuse(net)) : NULL;
}

static PyObject *net_is_stale(PyObject *module, PyObject *capsule) {
    (void)module;
    reams_net *net = PyCapsule_GetPointer(capsule, NET);
    return net ? PyBool_FromLong(reams_net_is_stale(net)) : NULL;
}

PyMethodDef net_functions[] = {{"workspace_new", workspace_new, METH_NOARGS, NULL},
                               {"workspace_put", workspace_put, METH_VARARGS, NULL},
                               {"workspace_get", workspace_get, METH_VARARGS, NULL},
                               {"workspace_name_at", workspace_name_at, METH_VARARGS, NULL},
                               {"net_new", net_new, METH_VARARGS, NULL},
                               {"net_fuse", net_fuse, METH_O, NULL},
                               {"net_prepare", net_prepare, METH_VARARGS, NULL},
                               {"net_run", net_run, METH_VARARGS, NULL},
                               {"net_is_stale", net_is_stale, METH_O, NULL},
                               {0}};
