#include "cuda/kernels.h"

#include "core/cancel.h"
#include "core/form.h"
#include "cuda/cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct kernel {
    struct kernel *next;
    kernel_choice choice;
    pthread_mutex_t loading; /* threads that need other kernels do not wait for this one */
    atomic_bool ready, has_loader;
    CUmodule module;
    CUfunction function;
    struct {
        int threads, items, memory;
    } shape; /* the kernel's launch_shape */
} kernel;

int wanted_operands(const record *r) {
    int wanted = 0;
    for (int k = 0; k < RECORD_OPERANDS; k++) wanted |= (r->operand[k].data != NULL) << k;
    return wanted;
}

static reams_status prepare_function(gpu *g, kernel *k) {
    CUdeviceptr shape = 0;
    TRY(cu_check(cu.cuModuleGetFunction(&k->function, k->module, "kernel"), "find a kernel"));
    TRY(cu_check(cu.cuModuleGetGlobal(&shape, NULL, k->module, "launch_shape"), "find a kernel's shape"));
    TRY(cu_check(cu.cuMemcpyDtoHAsync(&k->shape, shape, sizeof k->shape, g->service),
                 "read a kernel's shape"));
    TRY(cu_check(cu.cuStreamSynchronize(g->service), "read a kernel's shape"));
    if (k->shape.memory > g->shared_limit) return REAMS_OK;
    return cu_check(
        cu.cuFuncSetAttribute(k->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, k->shape.memory),
        "reserve shared memory");
}

static reams_status load_binary(gpu *g, kernel *k, const binary *b) {
    TRY(cu_check(cu.cuModuleLoadData(&k->module, b->data), "load a kernel"));
    reams_status status = prepare_function(g, k);
    if (status != REAMS_OK) cu.cuModuleUnload(k->module);
    return status;
}

static reams_status load(gpu *g, kernel *k) {
    const kernel_choice *c = &k->choice;
    char source[512], title[64];
    snprintf(source, sizeof source,
             "#define DTYPE %d\n#define ROWS %d\n#define COLS %d\n#define SIDES %d\n#define WANTED %d\n"
             "#define VARIANT %d\n#define SHARED_LIMIT %d\n"
             "#include \"kernels/gpu/%s.h\"\n#include \"kernels/entry.h\"\n",
             c->dtype, c->rows, c->cols, c->sides, c->wanted, c->variant, g->shared_limit, c->file);
    snprintf(title, sizeof title, c->rows ? "%s %s %dx%d" : "%s %s", c->file, reams_dtype_name(c->dtype),
             c->rows, c->cols);

    double began = seconds_now();
    uint64_t key = cache_key(source, g->architecture);
    binary b = {0};
    bool cached = cache_read(key, &b) && load_binary(g, k, &b) == REAMS_OK;
    free(b.data);
    if (cached) {
        log_event(&g->base.log, began, "load cached", title);
        return REAMS_OK;
    }

    TRY(load_library(&nvrtc_library, &g->base.log));
    began = seconds_now(), b.data = NULL;
    reams_status status = blame(title, compile_source(source, g->architecture, &b));
    if (status == REAMS_OK) status = load_binary(g, k, &b);
    if (status == REAMS_OK) {
        cache_write(key, &b);
        log_event(&g->base.log, began, "compile", title);
    }
    free(b.data);
    return status;
}

static kernel *search(kernel *k, const kernel_choice *c) {
    for (; k; k = k->next) {
        const kernel_choice *o = &k->choice;
        if (o->dtype == c->dtype && o->rows == c->rows && o->cols == c->cols && o->sides == c->sides &&
            o->wanted == c->wanted && o->variant == c->variant && !strcmp(o->file, c->file))
            break;
    }
    return k;
}

/* Entries are only ever added, at the front, so that looking one up takes no lock. */
static kernel *entry_for(gpu *g, const kernel_choice *c) {
    kernel *_Atomic *bucket =
        &g->kernels[(unsigned)(c->dtype + 7 * c->rows + 13 * c->variant + c->file[0]) % KERNEL_BUCKETS];
    kernel *k = search(*bucket, c);
    if (k) return k;
    pthread_mutex_lock(&g->lock);
    k = search(*bucket, c);
    if (!k) {
        k = host_zeros(sizeof *k);
        if (k) pthread_mutex_init(&k->loading, NULL), k->choice = *c, k->next = *bucket, *bucket = k;
    }
    pthread_mutex_unlock(&g->lock);
    return k;
}

static reams_status make_ready(gpu *g, kernel *k) {
    if (k->ready) return REAMS_OK;
    pthread_mutex_lock(&k->loading);
    reams_status status = k->ready ? REAMS_OK : load(g, k);
    k->ready = status == REAMS_OK;
    pthread_mutex_unlock(&k->loading);
    return status;
}

/* ---- Loading several at once ---- */

typedef struct loader {
    pthread_t thread;
    gpu *g;
    kernel *k;
} loader;

typedef struct loaders {
    int count;
    loader each[8];
} loaders;

static _Thread_local loaders *rehearsal;

/* A failure is left for the launch to meet again, and report. */
static void *run_loader(void *argument) {
    const loader *l = argument;
    visit v;
    if (gpu_enter(l->g, &v) == REAMS_OK) make_ready(l->g, l->k), gpu_leave(&v);
    return NULL;
}

static reams_status start_loader(gpu *g, kernel *k) {
    if (k->ready || rehearsal->count == COUNT_OF(rehearsal->each) || atomic_exchange(&k->has_loader, true))
        return REAMS_OK;
    loader *l = &rehearsal->each[rehearsal->count];
    *l = (loader){.g = g, .k = k};
    rehearsal->count += pthread_create(&l->thread, NULL, run_loader, l) == 0;
    return REAMS_OK;
}

reams_status load_kernels_together(const reams_context *ctx, const route *way, const record *r) {
    reams_context dry = *ctx;
    loaders started = {0};
    dry.compile_only = true, rehearsal = &started;
    reams_status status = way->launch(&dry, r);
    rehearsal = NULL;
    while (started.count) pthread_join(started.each[--started.count].thread, NULL);
    return status;
}

/* ---- Launching ---- */

static reams_status launch_grids(const reams_context *ctx, const kernel *k, record *r, int64_t items) {
    const gpu *g = gpu_of(ctx);
    bool on_chip = k->shape.memory <= g->shared_limit;
    int64_t blocks = divide_up(items, k->shape.items);
    int64_t grid = smaller(blocks, on_chip ? INT32_MAX : 2 * g->multiprocessors);
    int64_t scratch_bytes = on_chip ? 0 : grid * k->shape.memory;
    TRY(memory_allocate(ctx, scratch_bytes, SCRATCH, &r->scratch));
    CUresult result = CUDA_SUCCESS;
    for (r->first_block = 0; r->first_block < blocks && result == CUDA_SUCCESS; r->first_block += grid)
        result = cu.cuLaunchKernel(k->function, (unsigned)smaller(grid, blocks - r->first_block), 1, 1,
                                   (unsigned)k->shape.threads, 1, 1, on_chip ? (unsigned)k->shape.memory : 0,
                                   ctx->stream, (void *[]){r}, NULL);
    scratch_free(ctx, r->scratch, scratch_bytes);
    return cu_check(result, "launch a kernel");
}

reams_status launch_kernel(const reams_context *ctx, const kernel_choice *choice, const record *r,
                           int64_t items) {
    gpu *g = gpu_of(ctx);
    visit v;
    TRY(check_cancelled(ctx));
    TRY(gpu_enter(g, &v));
    kernel *k = entry_for(g, choice);
    record argument = *r;
    reams_status status = !k ? REAMS_ERROR_MEMORY : rehearsal ? start_loader(g, k) : make_ready(g, k);
    if (status == REAMS_OK && !ctx->compile_only) status = launch_grids(ctx, k, &argument, items);
    gpu_leave(&v);
    return status;
}

void unload_kernels(gpu *g) {
    for (int bucket = 0; bucket < KERNEL_BUCKETS; bucket++)
        for (kernel *k = g->kernels[bucket], *next = NULL; k; k = next) {
            next = k->next;
            if (k->ready) cu.cuModuleUnload(k->module);
            free(k);
        }
}
