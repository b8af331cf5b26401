#include "cpu/job.h"

#include "core/cancel.h"
#include "core/storage.h"

#include <omp.h>

/* Another BLAS lacks these, and is left to its own settings. */
void openblas_set_num_threads(int threads) __asm__(BLAS_PREFIX "openblas_set_num_threads")
    __attribute__((weak));
int openblas_get_num_threads(void) __asm__(BLAS_PREFIX "openblas_get_num_threads") __attribute__((weak));

enum { ALIGNMENT = 64, STACK_SCRATCH = 8192 };
enum { TURNS = 16 };                    /* for each thread, to even out slower matrices and slower cores */
enum { MOST_THREADS = 1024 };           /* OpenMP ends the process if it cannot start a thread */
static const double THREAD_WORTH = 2e4; /* nanoseconds of work that repay waking a thread */
static const double PRODUCT_THREADS_WORTH = 2e5; /* ... and one product's, to repay BLAS's own threads */
static const double LAPACK_THREAD_WORTH = 3e6;   /* ... and one factorisation's, to repay each of them */
static const double LONGEST_TURN = 5e6;          /* ... and between two looks at whether to stop */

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
    if (forked || omp_in_parallel()) return 1;
    return (int)smaller(ctx->threads ? ctx->threads : omp_get_max_threads(), MOST_THREADS);
}

int threads_for(const reams_context *ctx, const job *j) {
    double worth = (double)j->items * j->cost / THREAD_WORTH;
    if (worth < 2) return 1;
    int64_t most = smaller(thread_limit(ctx), divide_up(j->items, j->grain));
    return (int)(worth < (double)most ? worth : (double)most);
}

/* A job's items, which its threads take a turn at a time. */
typedef struct queue {
    const record *r;
    const job *j;
    int64_t turn;
    char *scratch; /* for each thread in turn; with none, its own stack serves */
    atomic_llong next;
} queue;

static int64_t scratch_each(const job *j) { return round_up(j->scratch_bytes, ALIGNMENT); }

/* Thread 0 is the caller's, and alone looks whether to stop. */
static reams_status work_through(const reams_context *ctx, queue *q, int thread) {
    _Alignas(ALIGNMENT) char on_stack[STACK_SCRATCH];
    char *scratch = q->scratch ? q->scratch + thread * scratch_each(q->j) : on_stack;
    reams_status status = REAMS_OK;
    for (int64_t first; (first = atomic_fetch_add(&q->next, q->turn)) < q->j->items;) {
        if (thread == 0 && first > 0) status = check_cancelled(ctx);
        if (status == REAMS_OK)
            q->j->run(q->r, first, smaller(first + q->turn, q->j->items), scratch);
        else
            q->next = q->j->items;
    }
    return status;
}

static reams_status run_whole(const record *r, const job *j, char *scratch) {
    _Alignas(ALIGNMENT) char on_stack[STACK_SCRATCH];
    if (j->items > 0) j->run(r, 0, j->items, scratch ? scratch : on_stack);
    return REAMS_OK;
}

static reams_status share_out(const reams_context *ctx, const record *r, const job *j, int threads,
                              char *scratch) {
    if (ctx->compile_only) return REAMS_OK;
    if (threads == 1 && (double)j->items * j->cost < LONGEST_TURN) return run_whole(r, j, scratch);
    int64_t longest = 1 + (int64_t)(LONGEST_TURN / (j->cost + 0.1));
    int64_t turn = threads == 1 ? longest : smaller(longest, divide_up(j->items, TURNS * (int64_t)threads));
    queue q = {r, j, round_up(turn, j->grain), scratch};
    if (threads == 1) return work_through(ctx, &q, 0);

    /* The team is always whole: OpenMP would end the threads that a smaller one left out, and later start
     * them again. */
    reams_status status = REAMS_OK;
#pragma omp parallel num_threads(thread_limit(ctx))
    {
        int thread = omp_get_thread_num();
        if (thread == 0)
            status = work_through(ctx, &q, 0);
        else if (thread < threads)
            work_through(ctx, &q, thread);
    }
    return status;
}

reams_status run_job(const reams_context *ctx, const record *r, const job *j, int threads) {
    if (j->scratch_bytes <= STACK_SCRATCH) return share_out(ctx, r, j, threads, NULL);
    int64_t bytes = scratch_each(j) * threads + ALIGNMENT;
    void *memory = NULL;
    TRY(memory_allocate(ctx, bytes, SCRATCH, &memory)); /* in a rehearsal too, for a net to keep */
    reams_status status = share_out(ctx, r, j, threads, (char *)memory + -(uintptr_t)memory % ALIGNMENT);
    scratch_free(ctx, memory, bytes);
    return status;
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

/* How many threads BLAS gets: one, if they would gain more by sharing out the batch. Inside a factorisation
 * they gain only about the cube root of their number. */
static int library_threads(const reams_context *ctx, const record *r, const job *j) {
    double limit = thread_limit(ctx), items = (double)j->items, worth = j->cost / LAPACK_THREAD_WORTH;
    if (r->op == OP_MATMUL) return 2 * items <= limit && j->cost > PRODUCT_THREADS_WORTH ? (int)limit : 1;
    int threads = (int)(worth < limit ? worth : limit);
    return threads > items * items * items ? threads : 1;
}

reams_status run_library_job(const reams_context *ctx, const record *r, const job *j) {
    int inside = library_threads(ctx, r, j);
    if (openblas_set_num_threads) claim_blas(inside);
    reams_status status = run_job(ctx, r, j, inside > 1 ? 1 : threads_for(ctx, j));
    if (openblas_set_num_threads) release_blas();
    return status;
}
