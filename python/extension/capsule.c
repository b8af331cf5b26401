/* DLPack's capsules. A consumer renames one to say that it now owes the deleter's call. */
#include "capsule.h"

#include "handle.h"

static const char VERSIONED[] = "dltensor_versioned", LEGACY[] = "dltensor";

static reams_status import_capsule(const reams_context *ctx, PyObject *capsule, reams_tensor **tensor) {
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    void *managed = PyCapsule_GetPointer(capsule, versioned ? VERSIONED : LEGACY);
    PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor");
    return versioned ? reams_from_dlpack(ctx, managed, tensor)
                     : reams_from_dlpack_legacy(ctx, managed, tensor);
}

static bool is_unused(PyObject *capsule) {
    return PyCapsule_IsValid(capsule, VERSIONED) || PyCapsule_IsValid(capsule, LEGACY);
}

/* The legacy struct cannot say, and writes to a copy would never reach the array. */
static bool promises_writes(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, VERSIONED)) return false;
    const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
    return managed->version.major == DLPACK_MAJOR_VERSION &&
           !(managed->flags & DLPACK_FLAG_BITMASK_IS_COPIED);
}

static void release_tensor(void *tensor) { reams_release(tensor); }

/* Takes over the tensor. */
static reams_status make_read_only(const reams_context *ctx, reams_tensor **tensor) {
    reams_tensor *t = *tensor;
    reams_wrap_options options = {sizeof options, true, release_tensor, t};
    reams_status status = reams_wrap(ctx, reams_data(t), reams_dtype_of(t), reams_ndim(t), reams_shape(t),
                                     reams_strides(t), &options, tensor);
    if (status != REAMS_OK) reams_release(t);
    return status;
}

/* Takes a capsule, and whether arrays of its kind may be written: True, False, or None if that is unknown. */
PyObject *context_from_dlpack(PyObject *self, PyObject *args) {
    PyObject *capsule = NULL, *writable = NULL;
    if (!PyArg_UnpackTuple(args, "from_dlpack", 2, 2, &capsule, &writable)) return NULL;
    if (!is_unused(capsule))
        return PyErr_Format(PyExc_TypeError, "expected an unused DLPack capsule, got %R", capsule);
    bool may_write = writable == Py_None ? promises_writes(capsule) : writable == Py_True;
    reams_tensor *tensor = NULL;
    reams_status status = import_capsule(context_of(self), capsule, &tensor);
    if (status == REAMS_OK && !may_write) status = make_read_only(context_of(self), &tensor);
    return handle_result(status, tensor);
}

/* An import that fails runs the deleter, and one without a context always fails. */
static void drop_capsule(PyObject *capsule) {
    if (is_unused(capsule)) import_capsule(NULL, capsule, NULL);
}

PyObject *context_to_dlpack(PyObject *self, PyObject *args) {
    PyObject *handle = NULL;
    int versioned = 0, is_copy = 0;
    if (!PyArg_ParseTuple(args, "O!p|p", handle_type, &handle, &versioned, &is_copy)) return NULL;
    DLManagedTensorVersioned *modern = NULL;
    DLManagedTensor *legacy = NULL;
    if (versioned ? reams_to_dlpack(context_of(self), tensor_in(handle), &modern)
                  : reams_to_dlpack_legacy(context_of(self), tensor_in(handle), &legacy))
        return PyErr_Format(PyExc_BufferError, "%s", reams_last_error());
    if (versioned && is_copy) modern->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
    PyObject *capsule = versioned ? PyCapsule_New(modern, VERSIONED, drop_capsule)
                                  : PyCapsule_New(legacy, LEGACY, drop_capsule);
    if (!capsule) reams_from_dlpack(NULL, modern, NULL), reams_from_dlpack_legacy(NULL, legacy, NULL);
    return capsule;
}
