#include "cuda/gpu.h"

#include "cuda/blocked/trees.h"
#include "cuda/direct/reductions.h"
#include "cuda/fused/routines.h"
#include "cuda/routes.h"
#include "cuda/runtime/card.h"
#include "cuda/runtime/graphs.h"
#include "cuda/runtime/handles.h"
#include "cuda/runtime/kernels.h"
#include "cuda/runtime/memory.h"
#include "cuda/runtime/streams.h"
#include "cuda/runtime/tallies.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_GPUS = 64 };

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static gpu *registry[MOST_GPUS];

/* ---- Closing ---- */

static void empty(gpu *g) {
    drain_streams(g);
    collect_retired(g);
    destroy_vendor_handles(g);
    free_tallies(g);
    close_streams(g);
    unload_kernels(g);
}

static void release(device *d) {
    for (long long count = d->references; count > 1;)
        if (atomic_compare_exchange_weak(&d->references, &count, count - 1)) return;
    if (gpu_is_lost()) return;
    pthread_mutex_lock(&registry_lock); /* the last reference races with a new reams_open */
    bool is_last = atomic_fetch_sub(&d->references, 1) == 1;
    if (is_last) registry[d->ordinal] = NULL;
    pthread_mutex_unlock(&registry_lock);
    if (is_last) gpu_stop((gpu *)d, empty), free(d);
}

/* ---- Opening ---- */

static const backend gpu_backend = {.allocate = gpu_allocate,
                                    .free_scratch = gpu_free_scratch,
                                    .leaf_rows = gpu_leaf_rows,
                                    .sum_length = gpu_sum_length,
                                    .fewest_across = gpu_fewest_across,
                                    .retire = gpu_retire,
                                    .upload = gpu_upload,
                                    .download = gpu_download,
                                    .own_stream = gpu_own_stream,
                                    .wait_for = gpu_wait_for,
                                    .mark = gpu_mark,
                                    .is_capturing = gpu_is_capturing,
                                    .synchronize = gpu_synchronize,
                                    .capture = gpu_capture,
                                    .replay = gpu_replay,
                                    .forget = gpu_forget,
                                    .routes = gpu_routes,
                                    .fit = gpu_fit,
                                    .run = gpu_run,
                                    .load = gpu_load,
                                    .measure_scratch = gpu_measure_scratch,
                                    .translate = gpu_translate,
                                    .run_routine = gpu_run_routine,
                                    .check_provider = check_gpu_provider,
                                    .library_count = GPU_LIBRARIES,
                                    .describe_library = describe_gpu_library,
                                    .release = release};

static reams_status find(gpu *g) {
    TRY(load_driver(&g->base.log));
    watch_for_fork();
    TRY(examine_card(g));
    if (!g->has_pools) g->functions.capture = NULL; /* a graph's scratch must come from a pool */
    return REAMS_OK;
}

static reams_status create(int32_t ordinal, gpu **out) {
    gpu *g = host_zeros(sizeof *g);
    if (!g) return REAMS_ERROR_MEMORY;
    g->functions = gpu_backend, g->base.backend = &g->functions, g->base.ordinal = ordinal;
    snprintf(g->base.name, sizeof g->base.name, "cuda:%d", ordinal);
    event_log_open(&g->base.log);
    pthread_mutex_init(&g->lock, NULL);
    for (int i = 0; i < STREAM_SLOTS; i++) pthread_mutex_init(&g->slots[i].lease, NULL);
    reams_status status = find(g);
    if (status == REAMS_OK)
        *out = g;
    else
        free(g);
    return status;
}

reams_status gpu_open(int32_t ordinal, device **out) {
    TRY(check_not_forked());
    if (ordinal >= MOST_GPUS) return fail(REAMS_ERROR_UNAVAILABLE, "there is no GPU %d", ordinal);
    pthread_mutex_lock(&registry_lock);
    reams_status status = registry[ordinal] ? REAMS_OK : create(ordinal, &registry[ordinal]);
    if (status == REAMS_OK) *out = device_retain(&registry[ordinal]->base);
    pthread_mutex_unlock(&registry_lock);
    return status;
}
