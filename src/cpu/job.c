#include "cpu/job.h"

#include "core/storage.h"

#include <omp.h>

/* Another BLAS lacks these, and is left to its own settings. */
void openblas_set_num_threads(int threads) __asm__(BLAS_PREFIX "openblas_set_num_threads")
    __attribute__((weak));
int openblas_get_num_threads(void) __asm__(BLAS_PREFIX "openblas_get_num_threads") __attribute__((weak));

enum { ALIGNMENT = 64, STACK_SCRATCH = 8192 };
static const double THREAD_WORTH = 2e4;         /* nanoseconds of work that repay waking a thread */
static const double LIBRARY_THREAD_WORTH = 2e5; /* ... and one call's, to repay the library's own threads */

/* OpenBLAS has one thread count for the process. Calls that want the same count share it; others wait. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t idle;
    int users, threads, original;
} blas = {.lock = PTHREAD_MUTEX_INITIALIZER, .idle = PTHREAD_COND_INITIALIZER};

static bool forked;

static void after_fork(void) {
    forked = true, blas.users = 0;
    pthread_mutex_init(&blas.lock, NULL);
    pthread_cond_init(&blas.idle, NULL);
}

__attribute__((constructor)) static void watch_for_fork(void) { pthread_atfork(NULL, NULL, after_fork); }

int thread_limit(const reams_context *ctx) {
    return forked || omp_in_parallel() ? 1 : ctx->threads ? ctx->threads : omp_get_max_threads();
}

int threads_for(const reams_context *ctx, const job *j) {
    double worth = (double)j->items * j->cost / THREAD_WORTH;
    if (worth < 2) return 1;
    int64_t most = smaller(thread_limit(ctx), divide_up(j->items, j->grain));
    return (int)(worth < (double)most ? worth : (double)most);
}

static void share_out(const record *r, const job *j, int threads, char *scratch, int64_t scratch_each) {
    /* Several turns for each thread even out matrices that take longer, and cores that are slower. */
    int64_t turn = round_up(divide_up(j->items, 8 * (int64_t)threads), j->grain);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t first = 0; first < j->items; first += turn)
        j->run(r, first, smaller(first + turn, j->items), scratch + omp_get_thread_num() * scratch_each);
}

reams_status run_job(const reams_context *ctx, const record *r, const job *j, int threads) {
    if (ctx->compile_only) return REAMS_OK;
    if (threads == 1 && j->scratch_bytes <= STACK_SCRATCH) {
        _Alignas(ALIGNMENT) char scratch[STACK_SCRATCH];
        j->run(r, 0, j->items, scratch);
        return REAMS_OK;
    }
    int64_t each = round_up(j->scratch_bytes, ALIGNMENT), bytes = each * threads + ALIGNMENT;
    void *memory = NULL;
    TRY(memory_allocate(ctx, bytes, SCRATCH, &memory));
    char *scratch = (char *)memory + -(uintptr_t)memory % ALIGNMENT;
    if (threads == 1)
        j->run(r, 0, j->items, scratch);
    else
        share_out(r, j, threads, scratch, each);
    scratch_free(ctx, memory, bytes);
    return REAMS_OK;
}

static void claim_blas(int threads) {
    pthread_mutex_lock(&blas.lock);
    while (blas.users && blas.threads != threads) pthread_cond_wait(&blas.idle, &blas.lock);
    if (blas.users++ == 0) {
        blas.original = openblas_get_num_threads(), blas.threads = threads;
        if (threads != blas.original) openblas_set_num_threads(threads);
    }
    pthread_mutex_unlock(&blas.lock);
}

static void release_blas(void) {
    pthread_mutex_lock(&blas.lock);
    if (--blas.users == 0) {
        if (blas.threads != blas.original) openblas_set_num_threads(blas.original);
        pthread_cond_broadcast(&blas.idle);
    }
    pthread_mutex_unlock(&blas.lock);
}

reams_status run_library_job(const reams_context *ctx, const record *r, const job *j) {
    int limit = thread_limit(ctx);
    bool inside = 2 * j->items <= limit && j->cost > LIBRARY_THREAD_WORTH;
    if (openblas_set_num_threads) claim_blas(inside ? limit : 1);
    reams_status status = run_job(ctx, r, j, inside ? 1 : threads_for(ctx, j));
    if (openblas_set_num_threads) release_blas();
    return status;
}
