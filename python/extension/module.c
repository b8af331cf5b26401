#include "call.h"
#include "common_call.h"
#include "context.h"
#include "fit.h"
#include "graph.h"
#include "handle.h"
#include "latest_context.h"
#include "net.h"
#include "numpy.h"
#include "problem.h"
#include "program.h"
#include "sparse.h"
#include "symbol.h"
#include "torch.h"
#include "torch_kernel.h"
#include "trees.h"
#include "xla.h"

#include <string.h>

static PyObject *last_provider(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyUnicode_FromString(reams_last_provider());
}

static PyObject *operations(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *names = PyList_New(0);
    for (int32_t i = 0; names && reams_operation_at(i); i++) {
        PyObject *name = PyUnicode_FromString(reams_operation_at(i)->name);
        if (!name || PyList_Append(names, name)) Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

/* False if the operation or its parameter is unknown. */
static PyObject *takes_text(PyObject *module, PyObject *args) {
    (void)module;
    const char *operation = NULL, *parameter = NULL;
    if (!PyArg_ParseTuple(args, "ss", &operation, &parameter)) return NULL;
    const reams_operation *row = reams_find_operation(operation);
    for (int32_t i = 0; row && i < row->parameter_count; i++)
        if (!strcmp(row->parameters[i].name, parameter))
            return PyBool_FromLong(row->parameters[i].kind != REAMS_NUMBER);
    return Py_NewRef(Py_False);
}

static PyMethodDef functions[] = {
    {"infer", FAST_METHOD(module_infer), NULL},
    {"infer_batch", FAST_METHOD(module_infer_batch), NULL},
    {"last_provider", last_provider, METH_NOARGS, "What ran this thread's last call."},
    {"operations", operations, METH_NOARGS, "The names in the table of operations."},
    {"takes_text", takes_text, METH_VARARGS, "Whether an operation's parameter is a choice or a text."},
    {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "reams._core", NULL, -1, functions};

static bool create_types(void) {
    PyObject *numpy = PyImport_ImportModule("numpy.linalg");
    PyObject *base = numpy ? PyObject_GetAttrString(numpy, "LinAlgError") : NULL;
    const char *about = "A matrix failed, or has a shape that the operation cannot take.";
    linalg_error = base ? PyErr_NewExceptionWithDoc("reams.LinAlgError", about, base, NULL) : NULL;
    context_type = linalg_error ? (PyTypeObject *)PyType_FromSpec(&context_spec) : NULL;
    handle_type = context_type ? (PyTypeObject *)PyType_FromSpec(&handle_spec) : NULL;
    Py_XDECREF(numpy);
    Py_XDECREF(base);
    return handle_type && create_symbol_type();
}

static bool add_members(PyObject *module) {
    PyMethodDef *const groups[] = {common_call_functions,
                                   numpy_functions,
                                   torch_functions,
                                   latest_context_functions,
                                   sparse_functions,
                                   problem_functions,
                                   torch_kernel_functions,
                                   net_functions,
                                   graph_functions,
                                   symbol_functions,
                                   program_functions,
                                   tree_functions,
                                   xla_functions,
                                   fit_functions,
                                   NULL};
    for (PyMethodDef *const *group = groups; *group; group++)
        if (PyModule_AddFunctions(module, *group)) return false;
    return !PyModule_AddType(module, context_type) && !PyModule_AddType(module, handle_type) &&
           !PyModule_AddType(module, symbol_type) &&
           !PyModule_AddObjectRef(module, "LinAlgError", linalg_error) &&
           !PyModule_AddStringConstant(module, "version", reams_version());
}

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = find_numpy() && create_types() ? PyModule_Create(&definition) : NULL;
    if (module && !add_members(module)) Py_CLEAR(module);
    return module;
}
