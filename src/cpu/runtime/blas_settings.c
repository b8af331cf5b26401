#include "cpu/runtime/blas_settings.h"

#include "core/memory.h"
#include "cpu/runtime/openmp.h"
#include "cpu/runtime/pool.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define OPENBLAS(name) __asm__(BLAS_PREFIX "openblas_" #name) __attribute__((weak))
const char *openblas_get_config(void) OPENBLAS(get_config);
int openblas_get_parallel(void) OPENBLAS(get_parallel);
int openblas_get_num_threads(void) OPENBLAS(get_num_threads);
void openblas_set_num_threads(int threads) OPENBLAS(set_num_threads);
void *blas_memory_alloc(int place) __attribute__((weak)); /* these two never have the prefix */
void blas_memory_free(void *buffer) __attribute__((weak));

enum { OPENBLAS_PTHREADS = 1 };

static char description[160] = "linked";
static int seats = MOST_THREADS;
static bool has_pthreads;

/* Each counts the caller among the threads. */
static struct {
    int at_load, programs, borrowed;
    int highest, running; /* it keeps threads for the highest count that it has had */
} count;

/* OpenBLAS has 2 MAX_THREADS buffers, and prints or crashes when it needs more. Its own threads take up to
 * half, and each caller takes one. A build without threads has no MAX_THREADS, and may have no locks. */
__attribute__((constructor)) static void ask_openblas(void) {
    if (!openblas_get_config) return;
    const char *config = openblas_get_config(), *most = strstr(config, "MAX_THREADS=");
    strncpy(description, config, sizeof description - 1);
    seats = most ? (int)strtol(most + strlen("MAX_THREADS="), NULL, 10) : 1;
    has_pthreads = openblas_get_parallel() == OPENBLAS_PTHREADS;
    count.at_load = count.highest = count.running = openblas_get_num_threads();
}

const char *blas_description(void) { return description; }
int blas_seats(void) { return seats; }
bool blas_threads_survive_fork(void) { return has_pthreads; }

/* Its kernels prefetch past the panel that they have packed. A page that was never touched has no entry for
 * the TLB to keep, so each such prefetch walks the page tables, which can make sgemm four times as slow.
 * Reading a page gives it an entry, and takes no memory. */
void map_blas_buffer(void) {
    enum { PANELS_BYTES = 2 << 20, PAGE = 4096 };
    static _Thread_local bool is_done;
    if (is_done || !blas_memory_alloc || !blas_memory_free) return;
    char *buffer = blas_memory_alloc(0);
    if (!buffer) return;
    for (int at = 0; at < PANELS_BYTES; at += PAGE) (void)((volatile char *)buffer)[at];
    blas_memory_free(buffer), is_done = true;
}

static void *wait_for_release(void *held) {
    pthread_mutex_lock(held);
    pthread_mutex_unlock(held);
    return NULL;
}

/* OpenBLAS ends the process, or waits for ever, if one of its threads fails to start. So we try first. */
static bool can_start_threads(int wanted) {
    pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
    pthread_t threads[MOST_THREADS];
    int started = 0;
    pthread_mutex_lock(&held);
    while (started < smaller(wanted, MOST_THREADS) &&
           !pthread_create(&threads[started], NULL, wait_for_release, &held))
        started++;
    pthread_mutex_unlock(&held);
    for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
    return started >= wanted;
}

static bool has_threads_for(int threads) {
    int needed = (int)larger(threads, count.highest);
    if (needed > count.running && !can_start_threads(needed - count.running)) return false;
    count.highest = count.running = needed;
    return true;
}

bool borrow_blas_count(int threads) {
    if (!has_pthreads) return true;
    count.programs = openblas_get_num_threads();
    count.highest = (int)larger(count.highest, count.programs);
    threads = (int)smaller(threads, seats);
    if (threads > 1 || count.programs > 1) {
        if (!has_threads_for(threads)) threads = count.highest;
        if (!has_threads_for(threads)) return false;
    }
    if (threads != count.programs) openblas_set_num_threads(threads);
    count.borrowed = threads;
    return true;
}

void return_blas_count(void) {
    if (has_pthreads && count.borrowed != count.programs) openblas_set_num_threads(count.programs);
    count.borrowed = 0;
}

int programs_blas_count(void) {
    if (!has_pthreads) return INT_MAX;
    int now = count.borrowed ? count.programs : openblas_get_num_threads();
    return now == count.at_load ? INT_MAX : now;
}

void note_blas_threads_ended(void) { count.running = 1; }

int swap_openmp_count(int threads) {
    if (has_pthreads || !has_openmp()) return threads;
    int before = omp_get_max_threads();
    omp_set_num_threads(threads);
    return before;
}
