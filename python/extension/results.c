/* Results in the form that a user gets them: NumPy's arrays, and named tuples. */
#include "extension.h"

static PyObject *dtypes[REAMS_INT64 + 1];
PyTypeObject *numpy_array_type;

bool find_numpy(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    numpy_array_type = numpy ? (PyTypeObject *)PyObject_GetAttrString(numpy, "ndarray") : NULL;
    for (reams_dtype t = 0; !PyErr_Occurred() && t <= REAMS_INT64; t++)
        dtypes[t] = PyObject_CallMethod(numpy, "dtype", "s", reams_dtype_name(t));
    Py_XDECREF(numpy);
    return !PyErr_Occurred();
}

PyObject *numpy_result(reams_tensor *tensor) {
    PyObject *handle = handle_result(REAMS_OK, tensor);
    PyObject *shape = handle ? tuple_of(reams_ndim(tensor), reams_shape(tensor)) : NULL;
    PyObject *array = shape ? PyObject_CallFunctionObjArgs((PyObject *)numpy_array_type, shape,
                                                           dtypes[reams_dtype_of(tensor)], handle, NULL)
                            : NULL;
    PyObject *result = array && !reams_ndim(tensor) ? PyObject_GetItem(array, shape) : Py_XNewRef(array);
    Py_XDECREF(array);
    Py_XDECREF(shape);
    Py_XDECREF(handle);
    return result;
}

PyObject *pack_results(PyObject *const *arrays, int outputs, PyObject *result_type, bool with_info) {
    PyObject *result = result_type == Py_None ? Py_NewRef(arrays[0])
                                              : PyType_GenericAlloc((PyTypeObject *)result_type, outputs);
    for (int k = 0; result && result_type != Py_None && k < outputs; k++)
        if (PyTuple_SetItem(result, k, Py_NewRef(arrays[k]))) Py_CLEAR(result);
    return result && with_info ? Py_BuildValue("NO", result, arrays[outputs]) : result;
}
