/* Tensors to and from other libraries. */
#include "third_party/dlpack/dlpack.h"

#include "core/tensor.h"

#include <stdlib.h>

static uint8_t type_code(reams_dtype t) {
    return is_integer(t) ? kDLInt : is_complex(t) ? kDLComplex : kDLFloat;
}

/* ---- Out ---- */

typedef struct exported {
    DLManagedTensor legacy;
    DLManagedTensorVersioned versioned;
    view view;
} exported;

static void end_export(exported *e) {
    e->view.storage->exports--;
    storage_release(e->view.storage);
    free(e);
}

static void end_legacy_export(DLManagedTensor *self) { end_export(self->manager_ctx); }
static void end_versioned_export(DLManagedTensorVersioned *self) { end_export(self->manager_ctx); }

static reams_status begin_export(const reams_context *ctx, const view *v, exported **out) {
    const device *d = v->storage->device;
    if (d != ctx->device)
        return refuse("the tensor is on %s, but the context on %s", d->name, ctx->device->name);
    storage_use use = {v->storage, false};
    TRY(begin_use(ctx, &use, 1));
    end_use(ctx, &use, 1);
    exported *e = host_zeros(sizeof *e);
    if (!e) return REAMS_ERROR_MEMORY;
    e->view = *v;
    storage_retain(v->storage)->exports++;
    DLTensor array = {.data = form_size(&v->form) ? view_data(v) : NULL,
                      .device = {d->is_host ? kDLCPU : kDLCUDA, d->ordinal},
                      .ndim = v->form.ndim,
                      .dtype = {type_code(v->form.dtype), (uint8_t)(8 * reams_dtype_size(v->form.dtype)), 1},
                      .shape = e->view.form.shape,
                      .strides = e->view.strides};
    e->legacy = (DLManagedTensor){array, e, end_legacy_export};
    uint64_t flags = v->storage->read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
    e->versioned = (DLManagedTensorVersioned){
        {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, e, end_versioned_export, flags, array};
    *out = e;
    return REAMS_OK;
}

reams_status reams_to_dlpack(const reams_context *ctx, const reams_tensor *a,
                             DLManagedTensorVersioned **out) {
    if (!ctx || !a) return null_handle("to_dlpack");
    REQUIRE("to_dlpack", out);
    exported *e = NULL;
    reams_status status = begin_export(ctx, &a->view, &e);
    if (e) *out = &e->versioned;
    return blame("to_dlpack", status);
}

reams_status reams_to_dlpack_legacy(const reams_context *ctx, const reams_tensor *a, DLManagedTensor **out) {
    if (!ctx || !a) return null_handle("to_dlpack");
    REQUIRE("to_dlpack", out);
    if (a->view.storage->read_only)
        return refuse("to_dlpack: the legacy struct cannot mark a tensor read-only");
    exported *e = NULL;
    reams_status status = begin_export(ctx, &a->view, &e);
    if (e) *out = &e->legacy;
    return blame("to_dlpack", status);
}

/* ---- In ---- */

static void end_legacy_import(void *managed) {
    DLManagedTensor *self = managed;
    if (self->deleter) self->deleter(self);
}

static void end_versioned_import(void *managed) {
    DLManagedTensorVersioned *self = managed;
    if (self->deleter) self->deleter(self);
}

static bool is_on(const device *d, const DLTensor *array) {
    DLDeviceType type = array->device.device_type;
    if (d->is_host) return type == kDLCPU || type == kDLCUDAHost;
    return (type == kDLCUDA || type == kDLCUDAManaged) && array->device.device_id == d->ordinal;
}

static reams_status import(const reams_context *ctx, const DLTensor *array, const reams_wrap_options *owner,
                           reams_tensor **out) {
    if (!ctx) return null_handle("from_dlpack");
    REQUIRE("from_dlpack", out);
    if (!is_on(ctx->device, array))
        return refuse("from_dlpack: the memory is on DLPack device (%d, %d), but the context on %s",
                      array->device.device_type, array->device.device_id, ctx->device->name);
    char *data = array->data ? (char *)array->data + array->byte_offset : NULL;
    for (reams_dtype t = 0; reams_dtype_name(t); t++)
        if (array->dtype.code == type_code(t) && array->dtype.bits == 8 * reams_dtype_size(t) &&
            array->dtype.lanes == 1)
            return reams_wrap(ctx, data, t, array->ndim, array->shape, array->strides, owner, out);
    return refuse("from_dlpack: the type must be float32, float64, complex64, complex128, int32 or int64, "
                  "got DLPack code %d with %d bits and %d lanes",
                  array->dtype.code, array->dtype.bits, array->dtype.lanes);
}

reams_status reams_from_dlpack(const reams_context *ctx, DLManagedTensorVersioned *managed,
                               reams_tensor **out) {
    if (!managed) return null_handle("from_dlpack");
    reams_status status = REAMS_OK;
    if (managed->version.major != DLPACK_MAJOR_VERSION) {
        status = refuse("from_dlpack: the major version must be %d, got %u", DLPACK_MAJOR_VERSION,
                        managed->version.major);
    } else {
        reams_wrap_options owner = {sizeof owner, (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0,
                                    end_versioned_import, managed};
        status = import(ctx, &managed->dl_tensor, &owner, out);
    }
    if (status != REAMS_OK) end_versioned_import(managed);
    return status;
}

reams_status reams_from_dlpack_legacy(const reams_context *ctx, DLManagedTensor *managed,
                                      reams_tensor **out) {
    if (!managed) return null_handle("from_dlpack");
    reams_wrap_options owner = {sizeof owner, false, end_legacy_import, managed};
    reams_status status = import(ctx, &managed->dl_tensor, &owner, out);
    if (status != REAMS_OK) end_legacy_import(managed);
    return status;
}
