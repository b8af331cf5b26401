#include "cpu/runtime/job.h"

#include "core/allocation.h"
#include "core/cancel.h"
#include "cpu/runtime/blas_gate.h"
#include "cpu/runtime/blas_settings.h"
#include "cpu/runtime/cores.h"
#include "cpu/runtime/openmp.h"
#include "cpu/runtime/pool.h"

#include <math.h>

enum { ALIGNMENT = 64, STACK_SCRATCH = 16 << 10 };
enum { TURNS = 16 };                    /* for each thread, to even out slower matrices and slower cores */
static const double THREAD_WORTH = 2e4; /* nanoseconds of work that repay waking a thread */
static const double PRODUCT_THREADS_WORTH = 2e5; /* ... and one product's, to repay BLAS's own threads */
static const double LAPACK_THREAD_WORTH = 3e6;   /* ... and one factorisation's, to repay each of them */
static const double PACKING_WORTH = 1e4;         /* ... and one item's, for BLAS to pack it */
static const double LONGEST_STINT = 5e6;         /* ... and between two looks at whether to stop */

static int forks; /* between the process that loaded the library and this one */

static void count_fork(void) { forks++; }

__attribute__((constructor)) static void watch_for_fork(void) { pthread_atfork(NULL, NULL, count_fork); }

/* ---- How many threads ---- */

/* The child of a fork is most often one of many. */
static int default_threads(bool with_openmp) {
    if (forks) return 1;
    return (int)smaller(with_openmp ? omp_get_max_threads() : allotted_threads(), blas_thread_limit());
}

int thread_limit(const reams_context *ctx) {
    const bool with_openmp = has_openmp();
    if (with_openmp && omp_in_parallel()) return 1;
    return (int)smaller(ctx->threads ? ctx->threads : default_threads(with_openmp), MOST_THREADS);
}

static int threads_for(const reams_context *ctx, const job *j) {
    double worth = (double)j->items * j->cost / THREAD_WORTH;
    if (worth < 2) return 1;
    int64_t most = smaller(thread_limit(ctx), divide_up(j->items, j->grain));
    return (int)(worth < (double)most ? worth : (double)most);
}

/* Most of a spectrum's time goes on reducing the matrix, with a product by a vector for each column. BLAS's
 * threads meet at each of those, which repays them only if each has this much of the matrix. */
static double threads_worth_reducing(const record *r) {
    enum { BYTES_FOR_EACH = 1 << 20 };
    const stack *a = &r->operand[0];
    return (double)a->rows * (double)a->cols * (double)reams_dtype_size(a->dtype) / BYTES_FOR_EACH;
}

/* How many threads BLAS gets: one, if they would gain more by sharing out the batch. Inside a factorisation
 * they gain only about the cube root of their number. */
static int library_threads(const reams_context *ctx, const record *r, const job *j) {
    if (j->cost <= PRODUCT_THREADS_WORTH || (forks && !blas_threads_survive_fork())) return 1;
    double limit = thread_limit(ctx), items = (double)j->items, worth = j->cost / LAPACK_THREAD_WORTH;
    if (r->op == OP_MATMUL) return 2 * items <= limit ? (int)limit : 1;
    if (r->op == OP_EIGH || r->op == OP_PENCIL || r->op == OP_SVD || r->op == OP_RANK_SVD ||
        r->op == OP_LSTSQ || r->op == OP_EIG)
        worth = fmin(worth, threads_worth_reducing(r));
    int threads = (int)fmin(worth, limit);
    return threads > items * items * items ? threads : 1;
}

/* ---- Sharing out ---- */

/* A job's items, which its threads take a turn at a time. After a stint of turns a thread gives up its seat
 * in BLAS, and the caller looks whether to stop. */
typedef struct queue {
    const reams_context *ctx;
    const record *r;
    const job *j;
    int threads, library_threads; /* the second is 0 for a job that needs no BLAS */
    char *scratch;                /* for each thread in turn; with none, its own stack serves */
    int64_t turn, stint;          /* in items */
    atomic_llong next;
} queue;

static int64_t scratch_each(const job *j) { return round_up(j->scratch_bytes, ALIGNMENT); }
static bool has_items(const queue *q) { return q->next < q->j->items; }

/* The program's hook may fork, and the child would lack the turns that workers had in hand. */
static reams_status caller_goes_on(void *shared) {
    const queue *q = shared;
    int before = forks;
    TRY(check_cancelled(q->ctx));
    return forks == before ? REAMS_OK : fail(REAMS_ERROR_CANCELLED, "the process forked during the call");
}

static reams_status worker_goes_on(void *shared) {
    return has_items(shared) ? REAMS_OK : REAMS_ERROR_CANCELLED;
}

static reams_status enter_for(const job *j, blas_visit *visit) {
    TRY(enter_blas(visit));
    if (j->cost > PACKING_WORTH) map_blas_buffer();
    return REAMS_OK;
}

static reams_status work_a_stint(queue *q, int member) {
    _Alignas(ALIGNMENT) char on_stack[STACK_SCRATCH];
    char *scratch = q->scratch ? q->scratch + member * scratch_each(q->j) : on_stack;
    blas_visit visit = {q->library_threads, member ? worker_goes_on : caller_goes_on, q};
    const record *r = q->r; /* copies, since all threads fight over the queue's cache line */
    const job *j = q->j;
    if (visit.threads) TRY(enter_for(q->j, &visit));
    for (int64_t turn = q->turn, left = q->stint; left > 0; left -= turn) {
        int64_t first = atomic_fetch_add(&q->next, turn);
        if (first >= j->items) break;
        j->run(r, first, smaller(first + turn, j->items), scratch);
    }
    if (visit.threads) leave_blas(&visit);
    return REAMS_OK;
}

static void help(const party *p, int member) {
    while (has_items(p->shared) && work_a_stint(p->shared, member) == REAMS_OK) continue;
}

/* Workers that were busy at first may be free after a stint. */
static reams_status lead(queue *q) {
    party p = {help, q};
    reams_status status = REAMS_OK;
    while (status == REAMS_OK && has_items(q)) {
        hire_workers(&p, q->threads);
        status = work_a_stint(q, 0);
        if (status == REAMS_OK && has_items(q)) status = caller_goes_on(q);
    }
    if (status != REAMS_OK) q->next = q->j->items;
    dismiss_workers(&p);
    return status;
}

static reams_status run_whole(const queue *q) {
    _Alignas(ALIGNMENT) char on_stack[STACK_SCRATCH];
    blas_visit visit = {q->library_threads, caller_goes_on, (void *)q};
    if (visit.threads) TRY(enter_for(q->j, &visit));
    q->j->run(q->r, 0, q->j->items, q->scratch ? q->scratch : on_stack);
    if (visit.threads) leave_blas(&visit);
    return REAMS_OK;
}

static reams_status share_out(queue *q) {
    const job *j = q->j;
    if (j->items == 0) return REAMS_OK;
    if (q->threads == 1 && (double)j->items * j->cost < LONGEST_STINT) return run_whole(q);
    int64_t even = q->threads == 1 ? j->items : divide_up(j->items, TURNS * (int64_t)q->threads);
    q->stint = 1 + (int64_t)(LONGEST_STINT / (j->cost + 0.1));
    q->turn = round_up(smaller(q->stint, even), j->grain);
    return lead(q);
}

/* Threads go to the batch or to the library, never to both. */
static queue queue_for(const reams_context *ctx, const record *r, const job *j, bool calls_blas) {
    if (!calls_blas) return (queue){ctx, r, j, threads_for(ctx, j)};
    int inside = library_threads(ctx, r, j);
    return (queue){ctx, r, j, inside > 1 ? 1 : (int)smaller(threads_for(ctx, j), blas_seats()), inside};
}

static int64_t scratch_of(const queue *q) {
    return q->j->scratch_bytes <= STACK_SCRATCH ? 0 : scratch_each(q->j) * q->threads + ALIGNMENT;
}

int64_t job_scratch(const reams_context *ctx, const record *r, const job *j, bool calls_blas) {
    const queue q = queue_for(ctx, r, j, calls_blas);
    return scratch_of(&q);
}

reams_status run_job(const reams_context *ctx, const record *r, const job *j, bool calls_blas) {
    queue q = queue_for(ctx, r, j, calls_blas);
    const int64_t bytes = scratch_of(&q);
    if (bytes == 0) return share_out(&q);
    void *memory = NULL;
    TRY(memory_allocate(ctx, bytes, SCRATCH, &memory));
    q.scratch = (char *)memory + -(uintptr_t)memory % ALIGNMENT;
    reams_status status = share_out(&q);
    scratch_free(ctx, memory, bytes);
    return status;
}
