/* The process's worker threads, which all callers share. A caller hires those that are free, does its own
 * share, and then does the share of any that has not begun. So it never depends on a thread that is busy
 * elsewhere, has no core, or could not be started. */
#pragma once
#include <fenv.h>

enum { MOST_THREADS = 1024 };

/* A caller, which is member 0, and the workers that it has hired. Fill in the first two fields. */
typedef struct party {
    void (*work)(const struct party *p, int member);
    void *shared;
    int hired, end; /* the workers' count, and one past the last one's place in the pool */
    femode_t
        arithmetic; /* the caller's rounding and flushing, so that it does not matter who takes a share */
} party;

/* Sets free workers to work, until the party has `size` members. It may be called again, to fill gaps. */
void hire_workers(party *p, int size);

/* Returns once the share of each worker has been done. */
void dismiss_workers(party *p);
