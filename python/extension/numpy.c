/* NumPy's arrays, by its C interface: by way of buffers, they would cost as much as a small call itself. */
#include "numpy.h"

#include "handle.h"

#define NPY_NO_DEPRECATED_API NPY_1_25_API_VERSION
#include <numpy/arrayobject.h>

/* In the order of reams_dtype. */
static const int numpy_types[] = {NPY_FLOAT32,    NPY_FLOAT64, NPY_COMPLEX64,
                                  NPY_COMPLEX128, NPY_INT32,   NPY_INT64};

bool find_numpy(void) { return _import_array() == 0; }

bool is_numpy_array(PyObject *object) { return PyArray_CheckExact(object); }

bool is_numpy_array_of(PyObject *object, reams_dtype dtype) {
    return is_numpy_array(object) && PyArray_TYPE((PyArrayObject *)object) == numpy_types[dtype];
}

PyObject *numpy_dtype(reams_dtype dtype) { return (PyObject *)PyArray_DescrFromType(numpy_types[dtype]); }

reams_tensor *borrow_numpy(PyObject *x, PyObject *ctx) {
    PyArrayObject *array = (PyArrayObject *)x;
    if (!is_numpy_array(x) || !PyArray_ISBEHAVED_RO(array) || PyArray_NDIM(array) > REAMS_MAX_DIMS)
        return NULL;
    reams_dtype dtype = 0;
    while (numpy_types[dtype] != PyArray_TYPE(array))
        if (++dtype > REAMS_INT64) return NULL;

    int64_t strides[REAMS_MAX_DIMS];
    bool is_row_major = PyArray_IS_C_CONTIGUOUS(array);
    for (int i = 0; !is_row_major && i < PyArray_NDIM(array); i++) {
        if (PyArray_STRIDE(array, i) % reams_dtype_size(dtype)) return NULL;
        strides[i] = PyArray_STRIDE(array, i) / reams_dtype_size(dtype);
    }
    reams_tensor *view = NULL;
    reams_wrap(context_of(ctx), PyArray_DATA(array), dtype, PyArray_NDIM(array), PyArray_DIMS(array),
               is_row_major ? NULL : strides, NULL, &view);
    return view;
}

static PyObject *numpy_scalar(reams_tensor *tensor, PyArray_Descr *type) {
    PyObject *scalar = PyArray_Scalar(reams_data(tensor), type, NULL);
    reams_release(tensor);
    Py_DECREF((PyObject *)type);
    return scalar;
}

PyObject *numpy_result(reams_tensor *tensor) {
    PyArray_Descr *type = PyArray_DescrFromType(numpy_types[reams_dtype_of(tensor)]);
    if (reams_ndim(tensor) == 0) return numpy_scalar(tensor, type);
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, type, reams_ndim(tensor), reams_shape(tensor), NULL,
                                           reams_data(tensor), NPY_ARRAY_CARRAY, NULL);
    if (!array) return reams_release(tensor), NULL;
    PyObject *owner = handle_result(REAMS_OK, tensor);
    if (!owner || PyArray_SetBaseObject((PyArrayObject *)array, owner)) Py_CLEAR(array);
    return array;
}

/* ---- Lists ---- */

static bool is_plain(PyObject *x) {
    return PyFloat_CheckExact(x) || PyLong_Check(x) || PyComplex_CheckExact(x) || is_numpy_array(x) ||
           PyArray_IsScalar(x, Generic);
}

/* Whether NumPy would read it item by item. */
static bool is_nest(PyObject *x) {
    return PyList_Check(x) || PyTuple_Check(x) ||
           (PySequence_Check(x) && !PyUnicode_Check(x) && !PyObject_CheckBuffer(x) &&
            !PyObject_HasAttrString(x, "__array__") && !PyObject_HasAttrString(x, "__array_interface__"));
}

static bool collect_foreign(PyObject *nest, PyObject *found) {
    if (Py_EnterRecursiveCall(" in a nest of lists")) return false;
    Py_ssize_t count = PySequence_Size(nest);
    bool ok = count >= 0;
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        PyObject *item = PySequence_GetItem(nest, i);
        ok = item &&
             (is_plain(item) || (is_nest(item) ? collect_foreign(item, found) : !PyList_Append(found, item)));
        Py_XDECREF(item);
    }
    Py_LeaveRecursiveCall();
    return ok;
}

/* Lists what a nest of lists holds besides numbers and plain arrays. Python would take far longer to look
 * through it than NumPy takes to read it. */
static PyObject *foreign_items(PyObject *module, PyObject *x) {
    (void)module;
    PyObject *found = PyList_New(0);
    if (found && is_nest(x) && !collect_foreign(x, found)) Py_CLEAR(found);
    return found;
}

PyMethodDef numpy_functions[] = {{"foreign_items", foreign_items, METH_O, NULL}, {0}};
