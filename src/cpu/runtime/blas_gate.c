#include "cpu/runtime/blas_gate.h"

#include "core/status.h"
#include "cpu/runtime/blas_settings.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { NANOSECONDS_BETWEEN_ASKS = 10000000 };

typedef struct waiter {
    struct waiter *next;
    pthread_cond_t called;
    bool is_asking;
} waiter;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    waiter *line;
    int forks; /* that are under way, and keep everybody out */
    bool is_exiting;

    /* The first to enter and the last to leave hold the lock. While nobody waits, the others need not. */
    atomic_int occupancy, waiting;
} gate = {.lock = PTHREAD_MUTEX_INITIALIZER, .emptied = PTHREAD_COND_INITIALIZER};

static _Thread_local bool is_inside;

/* The occupancy is the count of those inside, plus this times the count of threads that they want. */
enum { PER_THREAD = 1 << 16 };

static int inside(int occupancy) { return occupancy % PER_THREAD; }

static bool join_those_inside(int threads) {
    int seen = gate.occupancy;
    while (inside(seen) > 0 && inside(seen) < blas_seats() && seen / PER_THREAD == threads)
        if (atomic_compare_exchange_weak(&gate.occupancy, &seen, seen + 1)) return true;
    return false;
}

static bool leave_others_inside(void) {
    int seen = gate.occupancy;
    while (inside(seen) > 1)
        if (atomic_compare_exchange_weak(&gate.occupancy, &seen, seen - 1)) return true;
    return false;
}

/* ---- Under the lock ---- */

/* One who is asking runs the program's code, which may itself need the library. So it keeps others out only
 * until the library is empty. */
static waiter *next_in_line(void) {
    waiter *w = gate.line;
    while (w && w->is_asking && !inside(gate.occupancy)) w = w->next;
    return w;
}

static void call_next(void) {
    waiter *next = next_in_line();
    if (next) pthread_cond_signal(&next->called);
}

/* True if the attempt is over, for better or worse. */
static bool try_entering(const waiter *me, int threads, reams_status *status) {
    if (gate.is_exiting)
        *status = fail(REAMS_ERROR_CANCELLED, "the process is exiting");
    else if (gate.forks || next_in_line() != me)
        return false;
    else if (inside(gate.occupancy))
        return join_those_inside(threads);
    else if (borrow_blas_count(threads))
        gate.occupancy = threads * PER_THREAD + 1;
    else
        *status = fail(REAMS_ERROR_MEMORY, "the system has no room for OpenBLAS's threads; set "
                                           "OPENBLAS_NUM_THREADS=1 to do without them");
    return true;
}

/* Its place in the line, or the end of the line if it has none. */
static waiter **place_of(const waiter *me) {
    waiter **place = &gate.line;
    while (*place && *place != me) place = &(*place)->next;
    return place;
}

static void wait_to_be_called(waiter *me) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += NANOSECONDS_BETWEEN_ASKS;
    until.tv_sec += until.tv_nsec / 1000000000, until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&me->called, &gate.lock, &until);
}

static reams_status ask_whether_to_wait(waiter *me, const blas_visit *visit) {
    me->is_asking = true;
    pthread_mutex_unlock(&gate.lock);
    reams_status status = visit->keep_waiting(visit->argument);
    pthread_mutex_lock(&gate.lock);
    me->is_asking = false;
    return status;
}

static reams_status wait_in_line(const blas_visit *visit) {
    waiter me = {0};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&me.called, &monotonic);
    *place_of(&me) = &me, gate.waiting++;

    reams_status status = REAMS_OK;
    for (bool has_asked = true; status == REAMS_OK && !try_entering(&me, visit->threads, &status);
         has_asked = !has_asked)
        if (has_asked)
            wait_to_be_called(&me);
        else
            status = ask_whether_to_wait(&me, visit);

    if (*place_of(&me)) *place_of(&me) = me.next, gate.waiting--; /* a fork clears the line */
    pthread_cond_destroy(&me.called);
    call_next();
    return status;
}

/* ---- Entering and leaving ---- */

reams_status enter_blas(blas_visit *visit) {
    reams_status status = REAMS_OK;
    if (gate.waiting || !join_those_inside(visit->threads)) {
        pthread_mutex_lock(&gate.lock);
        if (!try_entering(NULL, visit->threads, &status)) status = wait_in_line(visit);
        pthread_mutex_unlock(&gate.lock);
    }
    if (status == REAMS_OK) is_inside = true, visit->openmp_count = swap_openmp_count(visit->threads);
    return status;
}

void leave_blas(const blas_visit *visit) {
    is_inside = false, swap_openmp_count(visit->openmp_count);
    if (!gate.waiting && leave_others_inside()) return;
    pthread_mutex_lock(&gate.lock);
    if (!inside(--gate.occupancy)) {
        return_blas_count();
        if (gate.waiting) pthread_cond_broadcast(&gate.emptied);
    }
    call_next();
    pthread_mutex_unlock(&gate.lock);
}

int blas_thread_limit(void) {
    pthread_mutex_lock(&gate.lock);
    int limit = programs_blas_count();
    pthread_mutex_unlock(&gate.lock);
    return limit;
}

/* ---- Forks and exits ---- */

/* A signal's handler may have interrupted this thread inside, and it cannot wait for itself. */
static void wait_until_empty(void) {
    gate.waiting++;
    while (inside(gate.occupancy) && !is_inside) pthread_cond_wait(&gate.emptied, &gate.lock);
}

/* OpenBLAS's own handler, which runs after this one, ends its threads under any call that is using them. And
 * a call on one thread would leave the child a lock that nobody releases. */
static void before_fork(void) {
    pthread_mutex_lock(&gate.lock);
    gate.forks++;
    wait_until_empty();
    note_blas_threads_ended();
}

static void in_parent(void) {
    gate.forks--, gate.waiting--;
    call_next();
    pthread_mutex_unlock(&gate.lock);
}

static void in_child(void) {
    gate.line = NULL, gate.forks = 0, gate.waiting = 0;
    pthread_cond_init(&gate.emptied, NULL);
    pthread_mutex_unlock(&gate.lock);
}

__attribute__((constructor)) static void watch_for_fork(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}

/* OpenBLAS's own destructor unmaps its buffers under any call that is using them. With this priority, ours
 * follows those of a program that links it statically. */
__attribute__((destructor(101))) static void before_exit(void) {
    pthread_mutex_lock(&gate.lock);
    gate.is_exiting = true;
    wait_until_empty();
    pthread_mutex_unlock(&gate.lock);
}
