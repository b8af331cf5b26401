/* DLPack's capsules. A consumer renames one to say that it now owes the deleter's call. */
#include "extension.h"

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

PyObject *context_from_dlpack(PyObject *self, PyObject *capsule) {
    if (!is_unused(capsule))
        return PyErr_Format(PyExc_TypeError, "expected an unused DLPack capsule, got %R", capsule);
    reams_tensor *tensor = NULL;
    reams_status status = import_capsule(context_of(self), capsule, &tensor);
    return handle_result(status, tensor);
}

/* An import that fails runs the deleter, and one without a context always fails. */
static void drop_capsule(PyObject *capsule) {
    if (is_unused(capsule)) import_capsule(NULL, capsule, NULL);
}

PyObject *context_to_dlpack(PyObject *self, PyObject *args) {
    PyObject *handle = NULL;
    int versioned = 0;
    if (!PyArg_ParseTuple(args, "O!p", handle_type, &handle, &versioned)) return NULL;
    struct DLManagedTensorVersioned *modern = NULL;
    struct DLManagedTensor *legacy = NULL;
    if (versioned ? reams_to_dlpack(context_of(self), tensor_in(handle), &modern)
                  : reams_to_dlpack_legacy(context_of(self), tensor_in(handle), &legacy))
        return PyErr_Format(PyExc_BufferError, "%s", reams_last_error());
    PyObject *capsule = versioned ? PyCapsule_New(modern, VERSIONED, drop_capsule)
                                  : PyCapsule_New(legacy, LEGACY, drop_capsule);
    if (!capsule) reams_from_dlpack(NULL, modern, NULL), reams_from_dlpack_legacy(NULL, legacy, NULL);
    return capsule;
}
