/* The one way into BLAS and LAPACK. It admits threads in the order in which they come, as many at once as the
 * library has seats for, and together only if they want the same count of the library's own threads.
 *
 * A thread that is inside must leave soon, and run none of the program's code: a fork waits for it. */
#pragma once
#include <reams.h>

typedef struct blas_visit {
    int threads; /* the library's own, with the visitor */

    /* Asked now and then while it waits. A failure ends the wait. */
    reams_status (*keep_waiting)(void *argument);
    void *argument;

    int openmp_count; /* the gate's own */
} blas_visit;

reams_status enter_blas(blas_visit *visit);
void leave_blas(const blas_visit *visit);

/* The limit that the program has put on the library's threads, or else INT_MAX. */
int blas_thread_limit(void);
