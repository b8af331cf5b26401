#include "cpu/cpu.h"

#include "core/storage.h"
#include "cpu/fused/interpreter.h"
#include "cpu/routes.h"
#include "cpu/runtime/blas_settings.h"
#include "cpu/runtime/buffers.h"
#include "cpu/runtime/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static reams_status allocate(const reams_context *ctx, int64_t bytes, lifetime life, void **data) {
    (void)ctx;
    /* Aligning a few numbers would cost more than working on them. Only results need it, for JAX to share
     * them, and malloc tends to give back the aligned block that the last result had. */
    *data = bytes <= 512 ? malloc((size_t)bytes) : NULL;
    if (life != SCRATCH && (uintptr_t)*data % VECTOR_ALIGNMENT) free(*data), *data = NULL;
    if (!*data) *data = buffer_take(bytes);
    return *data ? REAMS_OK : REAMS_ERROR_MEMORY;
}

static void free_scratch(const reams_context *ctx, void *data, int64_t bytes) {
    (void)ctx;
    buffer_give_back(data, bytes);
}

static void retire(storage *s) {
    if (!storage_is_foreign(s)) buffer_give_back(s->data, s->bytes);
    storage_finish(s);
}

static reams_status copy_bytes(const reams_context *ctx, void *to, const void *from, int64_t bytes) {
    (void)ctx;
    memcpy(to, from, (size_t)bytes);
    return REAMS_OK;
}

static void describe_library(const reams_context *ctx, int32_t index, reams_library *library) {
    *library = (reams_library){.name = index == 0 ? "processor" : "lapack", .available = true};
    if (index == 0)
        snprintf(library->detail, sizeof library->detail, "%s, %d threads", best_lanes(), thread_limit(ctx));
    else
        snprintf(library->detail, sizeof library->detail, "%s", blas_description());
}

static const backend cpu_backend = {.allocate = allocate,
                                    .free_scratch = free_scratch,
                                    .retire = retire,
                                    .upload = copy_bytes,
                                    .download = copy_bytes,
                                    .routes = cpu_routes,
                                    .fit = cpu_fit,
                                    .run = cpu_run,
                                    .measure_scratch = cpu_measure_scratch,
                                    .translate = cpu_translate,
                                    .run_routine = cpu_run_routine,
                                    .check_provider = check_cpu_provider,
                                    .library_count = 2,
                                    .describe_library = describe_library};

static device cpu = {.backend = &cpu_backend, .is_host = true, .name = "cpu"};

/* Another thread may hold the log's lock at a fork, and does not live on to release it. */
static void open_log(void) { event_log_open(&cpu.log); }

static void start(void) {
    open_log();
    pthread_atfork(NULL, NULL, open_log);
}

device *cpu_device(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return &cpu;
}
