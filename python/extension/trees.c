/* The two walks of reams/_tracing/trees.py that every fused call takes several times. */
#include "trees.h"

static bool is_sequence(PyObject *tree) { return PyTuple_Check(tree) || PyList_Check(tree); }

static PyObject *map_tree(PyObject *function, PyObject *tree);

static PyObject *map_tuple(PyObject *function, PyObject *tree) {
    const Py_ssize_t count = PyTuple_Size(tree);
    PyObject *result = PyTuple_New(count);
    for (Py_ssize_t k = 0; result && k < count; k++) {
        PyObject *branch = map_tree(function, PyTuple_GetItem(tree, k));
        if (!branch || PyTuple_SetItem(result, k, branch)) Py_CLEAR(result);
    }
    return result;
}

static PyObject *map_sequence(PyObject *function, PyObject *tree) {
    if (PyTuple_CheckExact(tree)) return map_tuple(function, tree);
    PyObject *list = PySequence_List(tree), *type = (PyObject *)Py_TYPE(tree);
    for (Py_ssize_t k = 0; list && k < PyList_Size(list); k++) {
        PyObject *branch = map_tree(function, PyList_GetItem(list, k));
        if (!branch || PyList_SetItem(list, k, branch)) Py_CLEAR(list);
    }
    if (!list || PyList_CheckExact(tree)) return list;
    PyObject *result = PyObject_HasAttrString(tree, "_fields")
                           ? PyObject_CallMethod(type, "_make", "O", list)
                           : PyObject_CallFunctionObjArgs(type, list, NULL);
    Py_DECREF(list);
    return result;
}

static PyObject *copy_of_dict(PyObject *tree) {
    if (PyDict_CheckExact(tree)) return PyDict_Copy(tree);
    PyObject *module = PyImport_ImportModule("copy");
    PyObject *copy = module ? PyObject_CallMethod(module, "copy", "O", tree) : NULL;
    Py_XDECREF(module);
    return copy;
}

static PyObject *map_dict(PyObject *function, PyObject *tree) {
    PyObject *items = PyMapping_Items(tree), *result = items ? copy_of_dict(tree) : NULL;
    for (Py_ssize_t k = 0; result && k < PyList_Size(items); k++) {
        PyObject *key = NULL, *old = NULL;
        PyObject *branch =
            PyArg_ParseTuple(PyList_GetItem(items, k), "OO", &key, &old) ? map_tree(function, old) : NULL;
        if (!branch || PyObject_SetItem(result, key, branch)) Py_CLEAR(result);
        Py_XDECREF(branch);
    }
    Py_XDECREF(items);
    return result;
}

static PyObject *map_tree(PyObject *function, PyObject *tree) {
    if (tree == Py_None) Py_RETURN_NONE;
    if (!is_sequence(tree) && !PyDict_Check(tree)) return PyObject_CallFunctionObjArgs(function, tree, NULL);
    if (Py_EnterRecursiveCall(" in a nest of tuples, lists and dicts")) return NULL;
    PyObject *result = is_sequence(tree) ? map_sequence(function, tree) : map_dict(function, tree);
    Py_LeaveRecursiveCall();
    return result;
}

static bool collect_leaves(PyObject *tree, PyObject *found) {
    if (!is_sequence(tree) && !PyDict_Check(tree)) return tree == Py_None || !PyList_Append(found, tree);
    if (Py_EnterRecursiveCall(" in a nest of tuples, lists and dicts")) return false;
    PyObject *branches = is_sequence(tree) ? PySequence_List(tree) : PyMapping_Values(tree);
    bool ok = branches;
    for (Py_ssize_t k = 0; ok && k < PyList_Size(branches); k++)
        ok = collect_leaves(PyList_GetItem(branches, k), found);
    Py_XDECREF(branches);
    Py_LeaveRecursiveCall();
    return ok;
}

static PyObject *mapped(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    (void)module;
    if (count != 2) return PyErr_Format(PyExc_TypeError, "expected 2 arguments, got %zd", count);
    return map_tree(args[0], args[1]);
}

static PyObject *leaves(PyObject *module, PyObject *tree) {
    (void)module;
    PyObject *found = PyList_New(0);
    if (found && !collect_leaves(tree, found)) Py_CLEAR(found);
    return found;
}

PyMethodDef tree_functions[] = {{"mapped", FAST_METHOD(mapped), NULL}, {"leaves", leaves, METH_O, NULL}, {0}};
