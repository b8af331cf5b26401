#include "cuda/runtime/kernels.h"

#include "core/cancel.h"
#include "core/form.h"
#include "cuda/libraries/cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static reams_status prepare_function(gpu *g, kernel *k, const char *name) {
    CUdeviceptr shape = 0;
    TRY(cu_check(cu.cuModuleGetFunction(&k->function, k->module, name), "find a kernel"));
    TRY(cu_check(cu.cuModuleGetGlobal(&shape, NULL, k->module, "launch_shape"), "find a kernel's shape"));
    TRY(cu_check(cu.cuMemcpyDtoHAsync(&k->shape, shape, sizeof k->shape, g->service),
                 "read a kernel's shape"));
    TRY(cu_check(cu.cuStreamSynchronize(g->service), "read a kernel's shape"));
    if (k->shape.memory > g->shared_limit) return REAMS_OK;
    if (k->choice.blocks_run_alone) k->shape.memory = g->shared_limit;
    return cu_check(
        cu.cuFuncSetAttribute(k->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, k->shape.memory),
        "reserve shared memory");
}

static reams_status load_binary(gpu *g, kernel *k, const char *name, const binary *b) {
    TRY(cu_check(cu.cuModuleLoadData(&k->module, b->data), "load a kernel"));
    reams_status status = prepare_function(g, k, name);
    if (status != REAMS_OK) cu.cuModuleUnload(k->module);
    return status;
}

static reams_status load_source(gpu *g, kernel *k, const char *name, const char *title, const char *source) {
    double began = seconds_now();
    uint64_t key = cache_key(&g->compiler, source);
    binary b = {0};
    bool cached = cache_read(key, &b) && load_binary(g, k, name, &b) == REAMS_OK;
    free(b.data);
    if (cached) {
        log_event(&g->base.log, began, "load cached", title);
        return REAMS_OK;
    }

    began = seconds_now(), b.data = NULL;
    reams_status status = blame(title, compile_source(&g->compiler, source, &b));
    if (status == REAMS_OK) status = load_binary(g, k, name, &b);
    if (status == REAMS_OK) {
        cache_write(key, &b);
        log_event(&g->base.log, began, "compile", title);
    }
    free(b.data);
    return status;
}

/* No two files of src/kernels have one name. */
static const char *path_of(const char *file) {
    char ending[64];
    snprintf(ending, sizeof ending, "/%s.h", file);
    for (int i = 0; i < embedded_count; i++)
        if (!strncmp(embedded_names[i], "kernels/", 8) && strstr(embedded_names[i], ending))
            return embedded_names[i];
    return file;
}

static reams_status load(gpu *g, kernel *k) {
    const kernel_choice *c = &k->choice;
    char source[512], title[64];
    snprintf(source, sizeof source,
             "#define DTYPE %d\n#define ROWS %d\n#define COLS %d\n#define SIDES %d\n#define WANTED %d\n"
             "#define VARIANT %d\n#define SHARED_LIMIT %d\n#define KERNEL_NAME %s\n"
             "#include \"%s\"\n#include \"kernels/entry.h\"\n",
             c->dtype, c->rows, c->cols, c->sides, c->wanted, c->variant, g->shared_limit,
             name_of_kernel(c).text, path_of(c->file));
    snprintf(title, sizeof title, c->rows ? "%s %s %dx%d" : "%s %s", c->file, reams_dtype_name(c->dtype),
             c->rows, c->cols);
    return load_source(g, k, name_of_kernel(c).text, title, source);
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
kernel *find_kernel(gpu *g, const kernel_choice *c) {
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

static reams_status make_ready(gpu *g, const kernel_need *need) {
    kernel *k = need->kernel;
    if (k->ready) return REAMS_OK;
    pthread_mutex_lock(&k->loading);
    const reams_status status = k->ready       ? REAMS_OK
                                : need->source ? load_source(g, k, need->name, need->name, need->source)
                                               : load(g, k);
    k->ready = status == REAMS_OK;
    pthread_mutex_unlock(&k->loading);
    return status;
}

/* ---- Loading several at once ---- */

enum { MOST_LOADERS = 8 };

static const kernel_need *take_next(kernel_set *set) {
    int next = atomic_fetch_add(&set->next, 1);
    return next < set->count ? &set->each[next] : NULL;
}

/* A failure is left for the caller's thread to meet again, and report. */
static void *help_to_load(void *shared) {
    kernel_set *set = shared;
    visit v;
    if (gpu_enter(gpu_of(set->ctx), &v) != REAMS_OK) return NULL;
    for (const kernel_need *k = take_next(set); k && make_ready(gpu_of(set->ctx), k) == REAMS_OK;)
        k = take_next(set);
    gpu_leave(&v);
    return NULL;
}

static reams_status load_own_share(kernel_set *set) {
    for (const kernel_need *k = take_next(set); k; k = take_next(set)) {
        TRY(check_cancelled(set->ctx));
        TRY(make_ready(gpu_of(set->ctx), k));
    }
    return REAMS_OK;
}

reams_status load_kernels(kernel_set *set) {
    if (set->count == 0) return REAMS_OK;
    pthread_t helpers[MOST_LOADERS - 1];
    int hired = 0;
    set->next = 0;
    while (hired < smaller(set->count, MOST_LOADERS) - 1 &&
           !pthread_create(&helpers[hired], NULL, help_to_load, set))
        hired++;
    reams_status status = load_own_share(set);
    set->next = set->count;
    while (hired) pthread_join(helpers[--hired], NULL);
    for (int i = 0; i < set->count && status == REAMS_OK; i++)
        status = make_ready(gpu_of(set->ctx), &set->each[i]);
    set->count = 0;
    return status;
}

reams_status want_kernel(kernel_set *set, kernel_need need) {
    if (need.kernel->ready) return REAMS_OK;
    for (int i = 0; i < set->count; i++)
        if (set->each[i].kernel == need.kernel) return REAMS_OK;
    set->each[set->count++] = need;
    return set->count == COUNT_OF(set->each) ? load_kernels(set) : REAMS_OK;
}

/* ---- Launching ---- */

static int64_t grid_size(const gpu *g, const kernel *k, int64_t blocks) {
    return smaller(blocks, fits_on_chip(g, k) ? INT32_MAX : 2 * g->multiprocessors);
}

int64_t off_chip_bytes(const gpu *g, const kernel *k, int64_t items) {
    return grid_size(g, k, divide_up(items, k->shape.items)) * k->shape.memory;
}

reams_status launch_with(const reams_context *ctx, const kernel *k, void *argument, index64 *first_block,
                         int64_t items) {
    const gpu *g = gpu_of(ctx);
    const int64_t blocks = divide_up(items, k->shape.items), grid = grid_size(g, k, blocks);
    const unsigned shared_bytes = fits_on_chip(g, k) ? (unsigned)k->shape.memory : 0;
    *first_block = 0;
    if (k->choice.blocks_run_together)
        return cu_check(cu.cuLaunchCooperativeKernel(k->function, (unsigned)blocks, 1, 1,
                                                     (unsigned)k->shape.threads, 1, 1, shared_bytes,
                                                     ctx->stream, (void *[]){argument}),
                        "launch a kernel whose blocks run together");
    for (; *first_block < blocks; *first_block += grid)
        TRY(cu_check(cu.cuLaunchKernel(k->function, (unsigned)smaller(grid, blocks - *first_block), 1, 1,
                                       (unsigned)k->shape.threads, 1, 1, shared_bytes, ctx->stream,
                                       (void *[]){argument}, NULL),
                     "launch a kernel"));
    return REAMS_OK;
}

void unload_kernels(gpu *g) {
    for (int bucket = 0; bucket < KERNEL_BUCKETS; bucket++)
        for (kernel *k = g->kernels[bucket], *next = NULL; k; k = next) {
            next = k->next;
            if (k->ready) cu.cuModuleUnload(k->module);
            free(k);
        }
}
