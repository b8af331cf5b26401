/* The handlers of XLA's foreign function interface, which run the program in a call's one attribute on its
 * buffers. They run on XLA's threads, and never touch the interpreter. */
#include "xla.h"

#include "xla_programs.h"

#include <xla/c_api.h>

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_GPUS = 64, ON_HOST = MOST_GPUS };

/* XLA refuses to be asked for more, though its GPU allocators all give the 256 that the library needs. */
enum { ALIGNMENT_TO_ASK = 16 };

static atomic_int thread_count;

static XLA_FFI_Error *error_of(const XLA_FFI_CallFrame *call, XLA_FFI_Error_Code code, const char *cause) {
    char message[1024];
    snprintf(message, sizeof message, "Reams: %s", cause);
    return call->api->XLA_FFI_Error_Create(
        &(XLA_FFI_Error_Create_Args){XLA_FFI_Error_Create_Args_STRUCT_SIZE, NULL, message, code});
}

/* ---- Contexts ---- */

/* A device stays open, and so keeps its compiled kernels. */
static reams_status derive_context(int32_t index, const reams_context_options *options, reams_context **out) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static reams_context *devices[MOST_GPUS + 1];
    reams_status status = REAMS_OK;
    pthread_mutex_lock(&lock);
    if (!devices[index]) {
        char name[24] = "cpu";
        if (index != ON_HOST) snprintf(name, sizeof name, "cuda:%d", index);
        status = reams_open(name, &devices[index]);
    }
    pthread_mutex_unlock(&lock);
    return status == REAMS_OK ? reams_derive(devices[index], options, out) : status;
}

/* The library reports a refusal. */
static bool has_succeeded(const XLA_FFI_CallFrame *call, XLA_FFI_Error *error) {
    if (error)
        call->api->XLA_FFI_Error_Destroy(
            &(XLA_FFI_Error_Destroy_Args){XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, NULL, error});
    return !error;
}

static void *allocate_scratch(void *user, int64_t bytes, void *stream) {
    (void)stream;
    const XLA_FFI_CallFrame *call = user;
    XLA_FFI_DeviceMemory_Allocate_Args request = {XLA_FFI_DeviceMemory_Allocate_Args_STRUCT_SIZE, NULL,
                                                  call->ctx, (size_t)bytes, ALIGNMENT_TO_ASK};
    return has_succeeded(call, call->api->XLA_FFI_DeviceMemory_Allocate(&request)) ? request.data : NULL;
}

static void release_scratch(void *user, void *data, int64_t bytes, void *stream) {
    (void)stream;
    const XLA_FFI_CallFrame *call = user;
    has_succeeded(call,
                  call->api->XLA_FFI_DeviceMemory_Free(&(XLA_FFI_DeviceMemory_Free_Args){
                      XLA_FFI_DeviceMemory_Free_Args_STRUCT_SIZE, NULL, call->ctx, (size_t)bytes, data}));
}

/* ---- Running ---- */

static const XLA_FFI_Buffer *buffer_of(const XLA_FFI_CallFrame *call, int64_t k) {
    return k < call->args.size ? call->args.args[k] : call->rets.rets[k - call->args.size];
}

static const reams_form *form_of(const XLA_FFI_CallFrame *call, const reams_program *program, int64_t k) {
    return k < call->args.size ? reams_program_input(program, (int32_t)k)
                               : reams_program_output(program, (int32_t)(k - call->args.size));
}

static bool buffers_fit(const XLA_FFI_CallFrame *call, const reams_program *program) {
    static const XLA_FFI_DataType types[] = {XLA_FFI_DataType_F32, XLA_FFI_DataType_F64,
                                             XLA_FFI_DataType_C64, XLA_FFI_DataType_C128,
                                             XLA_FFI_DataType_S32, XLA_FFI_DataType_S64};
    for (int64_t k = 0; k < call->args.size + call->rets.size; k++) {
        const XLA_FFI_Buffer *buffer = buffer_of(call, k);
        const reams_form *form = form_of(call, program, k);
        if (!form || buffer->dtype != types[form->dtype] || buffer->rank != form->ndim) return false;
        for (int32_t i = 0; i < form->ndim; i++)
            if (buffer->dims[i] != form->shape[i]) return false;
    }
    return !reams_program_input(program, (int32_t)call->args.size) &&
           !reams_program_output(program, (int32_t)call->rets.size);
}

/* XLA's threads flush subnormal numbers to zero, and the library's scaling needs them. */
static reams_status run_with_subnormals(const reams_context *ctx, const reams_program *program,
                                        reams_tensor *const *inputs, reams_tensor **const *outputs) {
    fenv_t xlas_own;
    fegetenv(&xlas_own), fesetenv(FE_DFL_ENV);
    const reams_status status = reams_program_run(ctx, program, (const reams_tensor *const *)inputs, outputs);
    fesetenv(&xlas_own);
    return status;
}

static reams_status run_on_buffers(const XLA_FFI_CallFrame *call, const reams_context *ctx,
                                   const reams_program *program) {
    const size_t count = (size_t)(call->args.size + call->rets.size);
    reams_tensor **tensors = (reams_tensor **)calloc(count + 1, sizeof(reams_tensor *)),
                 ***slots = (reams_tensor ***)calloc(count + 1, sizeof *slots);
    reams_status status = tensors && slots ? REAMS_OK : REAMS_ERROR_MEMORY;
    for (size_t k = 0; status == REAMS_OK && k < count; k++) {
        const reams_form *form = form_of(call, program, (int64_t)k);
        slots[k] = &tensors[k];
        status = reams_wrap(ctx, buffer_of(call, (int64_t)k)->data, form->dtype, form->ndim, form->shape,
                            NULL, NULL, slots[k]);
    }
    if (status == REAMS_OK) status = run_with_subnormals(ctx, program, tensors, slots + call->args.size);
    for (size_t k = 0; tensors && k < count; k++) reams_release(tensors[k]);
    free((void *)tensors), free((void *)slots);
    return status;
}

static XLA_FFI_Error *run(const XLA_FFI_CallFrame *call, int32_t index, reams_context_options options) {
    if (call->attrs.size != 1 || call->attrs.types[0] != XLA_FFI_AttrType_STRING)
        return error_of(call, XLA_FFI_Error_Code_INVALID_ARGUMENT,
                        "the one attribute must be a program's bytes");
    const XLA_FFI_ByteSpan *saved = call->attrs.attrs[0];
    loaded_program *loaded = NULL;
    reams_context *ctx = NULL;
    options.size = sizeof options, options.threads = thread_count;
    reams_status status = borrow_program(saved->ptr, saved->len, &loaded);
    const bool fits = status != REAMS_OK || buffers_fit(call, loaded->program);
    if (status == REAMS_OK && fits) status = derive_context(index, &options, &ctx);
    if (ctx) status = run_on_buffers(call, ctx, loaded->program);
    reams_close(ctx), put_back_program(loaded);
    if (!fits)
        return error_of(call, XLA_FFI_Error_Code_INVALID_ARGUMENT, "the buffers do not suit the program");
    if (status == REAMS_ERROR_MEMORY)
        return error_of(call, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED, "out of memory");
    return status == REAMS_OK ? NULL : error_of(call, XLA_FFI_Error_Code_INTERNAL, reams_last_error());
}

/* ---- The handlers ---- */

/* XLA first calls a handler only to ask for its version. */
static bool answer_query(const XLA_FFI_CallFrame *call) {
    if (!call->extension_start || call->extension_start->type != XLA_FFI_Extension_Metadata) return false;
    XLA_FFI_Metadata *about = ((XLA_FFI_Metadata_Extension *)call->extension_start)->metadata;
    about->api_version =
        (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
    about->traits = 0, about->state_type_id.type_id = 0;
    return true;
}

static XLA_FFI_Error *handle_on_cpu(XLA_FFI_CallFrame *call) {
    return answer_query(call) ? NULL : run(call, ON_HOST, (reams_context_options){0});
}

static XLA_FFI_Error *handle_on_gpu(XLA_FFI_CallFrame *call) {
    if (answer_query(call)) return NULL;
    XLA_FFI_Stream_Get_Args queue = {XLA_FFI_Stream_Get_Args_STRUCT_SIZE, NULL, call->ctx};
    XLA_FFI_DeviceOrdinal_Get_Args gpu = {XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, NULL, call->ctx};
    XLA_FFI_Error *error = call->api->XLA_FFI_Stream_Get(&queue);
    if (!error) error = call->api->XLA_FFI_DeviceOrdinal_Get(&gpu);
    if (error) return error;
    if (gpu.device_ordinal < 0 || gpu.device_ordinal >= MOST_GPUS)
        return error_of(call, XLA_FFI_Error_Code_UNIMPLEMENTED, "only the first 64 GPUs can be used");
    return run(call, gpu.device_ordinal,
               (reams_context_options){.stream = queue.stream,
                                       .allocator = {allocate_scratch, release_scratch, call}});
}

/* Gives a capsule for each of XLA's platforms, by its name. */
static PyObject *xla_handlers(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return Py_BuildValue("{sNsN}", "cpu", PyCapsule_New((void *)(uintptr_t)handle_on_cpu, NULL, NULL), "CUDA",
                         PyCapsule_New((void *)(uintptr_t)handle_on_gpu, NULL, NULL));
}

static PyObject *xla_set_threads(PyObject *module, PyObject *args) {
    (void)module;
    int threads = 0;
    if (!PyArg_ParseTuple(args, "i", &threads)) return NULL;
    thread_count = threads;
    Py_RETURN_NONE;
}

PyMethodDef xla_functions[] = {{"xla_handlers", xla_handlers, METH_NOARGS, NULL},
                               {"xla_set_threads", xla_set_threads, METH_VARARGS, NULL},
                               {0}};
