/* NumPy's arrays, by way of its Python interface: the build needs no headers of NumPy's. */
#include "arrays.h"

static PyObject *array_type, *float64, *dtypes[REAMS_INT64 + 1];

bool find_numpy(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    array_type = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
    float64 = array_type ? PyObject_GetAttrString(numpy, "float64") : NULL;
    for (reams_dtype t = 0; !PyErr_Occurred() && t <= REAMS_INT64; t++)
        dtypes[t] = PyObject_CallMethod(numpy, "dtype", "s", reams_dtype_name(t));
    Py_XDECREF(numpy);
    return !PyErr_Occurred();
}

bool is_numpy_array(PyObject *object) { return Py_IS_TYPE(object, (PyTypeObject *)array_type); }

PyObject *numpy_result(reams_tensor *tensor) {
    /* The commonest scalar, at a third of the cost of an array that is then indexed. */
    if (reams_ndim(tensor) == 0 && reams_dtype_of(tensor) == REAMS_FLOAT64)
        return PyObject_CallFunction(float64, "d", *(const double *)reams_data(tensor));
    PyObject *handle = handle_result(REAMS_OK, reams_retain(tensor)), *dtype = dtypes[reams_dtype_of(tensor)];
    PyObject *shape = handle ? tuple_of(reams_ndim(tensor), reams_shape(tensor)) : NULL;
    PyObject *array = shape ? PyObject_CallFunctionObjArgs(array_type, shape, dtype, handle, NULL) : NULL;
    PyObject *result = array && !reams_ndim(tensor) ? PyObject_GetItem(array, shape) : Py_XNewRef(array);
    Py_XDECREF(array);
    Py_XDECREF(shape);
    Py_XDECREF(handle);
    return result;
}
