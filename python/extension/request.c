#include "request.h"

#include "handle.h"

bool hold(held_request *h, PyObject *object) {
    h->tensors[h->count] = tensor_of(object, &h->buffers[h->count]);
    return h->tensors[h->count] && ++h->count;
}

PyObject *let_go(held_request *h, PyObject *result) {
    for (int k = 0; k < h->count; k++) {
        reams_release(h->tensors[k]);
        if (h->buffers[k].obj) PyBuffer_Release(&h->buffers[k]);
    }
    return result;
}

int32_t read_arguments(const char *operation, PyObject *dict, reams_argument *arguments) {
    PyObject *name = NULL, *value = NULL;
    int32_t count = 0;
    for (Py_ssize_t at = 0; dict != Py_None && PyDict_Next(dict, &at, &name, &value);) {
        if (count == REAMS_MAX_PARAMETERS) return PyErr_Format(PyExc_TypeError, "too many parameters"), -1;
        reams_argument *argument = &arguments[count++];
        *argument = (reams_argument){PyUnicode_AsUTF8AndSize(name, NULL)};
        if (PyUnicode_Check(value))
            argument->text = PyUnicode_AsUTF8AndSize(value, NULL);
        else
            argument->number = PyFloat_AsDouble(value);
        if (!PyErr_Occurred()) continue;
        PyErr_Clear();
        return PyErr_Format(PyExc_TypeError, "%s: %S cannot be %R", operation, name, value), -1;
    }
    return count;
}

bool limit_inputs(const char *operation, Py_ssize_t count) {
    if (count > REAMS_MAX_INPUTS)
        PyErr_Format(PyExc_ValueError, "%s: it takes at most %d inputs, got %zd", operation, REAMS_MAX_INPUTS,
                     count);
    return count <= REAMS_MAX_INPUTS;
}

bool begin_request(held_request *h, PyObject *const *args, Py_ssize_t count, Py_ssize_t expected) {
    h->count = 0;
    if (count != expected)
        return PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", expected, count), false;
    const char *name = PyUnicode_AsUTF8AndSize(args[0], NULL);
    Py_ssize_t inputs = name ? PyTuple_Size(args[1]) : -1;
    if (inputs < 0) return false;
    h->operation = reams_find_operation(name);
    if (!h->operation) return PyErr_Format(PyExc_ValueError, "there is no operation \"%s\"", name), false;
    h->request = (reams_request){name, (const reams_tensor *const *)h->tensors, h->arguments, (int32_t)inputs,
                                 read_arguments(name, args[2], h->arguments)};
    return h->request.argument_count >= 0 && limit_inputs(name, inputs);
}
