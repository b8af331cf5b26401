/* Opening a context on a back end. */
#include "runtime/context.h"

#include "core/work/routes.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

reams_context context_on(const reams_context *ctx, device *d) {
    if (ctx->device == d) return *ctx;
    return (reams_context){
        .device = d, .threads = ctx->threads, .cancelling = ctx->cancelling, .tape = ctx->tape};
}

reams_context host_context(const reams_context *ctx) { return context_on(ctx, cpu_device()); }

static reams_status keep_context(const reams_context *value, reams_context **out) {
    struct {
        reams_context context;
        atomic_bool cancelled;
    } *kept = host_zeros(sizeof *kept);
    if (!kept) return REAMS_ERROR_MEMORY;
    kept->context = *value, kept->context.cancelling.requested = &kept->cancelled;
    device_retain(value->device);
    *out = &kept->context;
    return REAMS_OK;
}

static device *best_device(void) {
    char earlier[MESSAGE_BYTES]; /* finding no GPU is no failure, and must not leave a message */
    snprintf(earlier, sizeof earlier, "%s", reams_last_error());
    device *d = NULL;
    if (gpu_open(0, &d) != REAMS_OK) d = device_retain(cpu_device());
    set_message("%s", earlier);
    return d;
}

static reams_status open_device(const char *name, device **d) {
    if (!strcmp(name, "cpu") || !strcmp(name, "auto")) {
        *d = name[0] == 'c' ? device_retain(cpu_device()) : best_device();
        return REAMS_OK;
    }
    if (!strcmp(name, "cuda")) return gpu_open(0, d);
    size_t digits = strncmp(name, "cuda:", 5) ? 0 : strspn(name + 5, "0123456789");
    if (digits > 0 && digits < 10 && !name[5 + digits])
        return gpu_open((int32_t)strtol(name + 5, NULL, 10), d);
    return refuse("the device must be \"auto\", \"cpu\", \"cuda\" or \"cuda:N\", got \"%s\"", name);
}

reams_status reams_open(const char *device_name, reams_context **ctx) {
    if (!device_name) return refuse("open: `device` is NULL");
    REQUIRE("open", ctx);
    device *d = NULL;
    TRY(blame("open", open_device(device_name, &d)));
    reams_status status = keep_context(&(reams_context){.device = d}, ctx);
    device_release(d);
    return blame("open", status);
}

void reams_close(reams_context *ctx) {
    if (!ctx) return;
    device_release(ctx->device);
    free(ctx);
}

static reams_status derive(reams_context value, const reams_context_options *given, reams_context **out) {
    enum { MOST_THREADS = 4096 };
    reams_context_options options;
    TRY(read_options(given, &options, sizeof options));
    if (options.threads < 0 || options.threads > MOST_THREADS)
        return refuse("the thread count cannot be negative or above %d, got %d", MOST_THREADS,
                      options.threads);
    if (options.stream && value.device->is_host) return refuse("the CPU has no streams");
    if (!options.allocator.allocate != !options.allocator.release)
        return refuse("an allocator needs both `allocate` and `release`");
    if (options.provider) TRY(find_provider(&value, &options.provider));

    if (options.threads) value.threads = options.threads;
    if (options.stream) value.stream = options.stream;
    if (options.provider) value.provider = options.provider;
    if (options.allocator.allocate) value.allocator = options.allocator;
    if (options.should_cancel) value.cancelling = (cancelling){NULL, options.should_cancel, options.user};
    return keep_context(&value, out);
}

reams_status reams_derive(const reams_context *parent, const reams_context_options *options,
                          reams_context **ctx) {
    if (!parent) return null_handle("derive");
    REQUIRE("derive", ctx);
    return blame("derive", derive(*parent, options, ctx));
}

reams_status reams_synchronize(const reams_context *ctx) {
    if (!ctx) return null_handle("synchronize");
    return backend_of(ctx)->synchronize ? blame("synchronize", backend_of(ctx)->synchronize(ctx)) : REAMS_OK;
}

const char *reams_context_device(const reams_context *ctx) { return ctx ? ctx->device->name : NULL; }
int32_t reams_library_count(const reams_context *ctx) { return ctx ? backend_of(ctx)->library_count : 0; }

reams_status reams_describe_library(const reams_context *ctx, int32_t index, reams_library *library) {
    if (!ctx) return null_handle("describe_library");
    REQUIRE("describe_library", library);
    if (index < 0 || index >= reams_library_count(ctx))
        return refuse("describe_library: the index must be below %d, got %d", reams_library_count(ctx),
                      index);
    backend_of(ctx)->describe_library(ctx, index, library);
    return REAMS_OK;
}

int32_t reams_read_events(const reams_context *ctx, reams_event *events, int32_t capacity) {
    return ctx && events ? event_log_read(&ctx->device->log, events, capacity) : 0;
}
