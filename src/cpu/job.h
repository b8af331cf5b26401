/* A record as items that threads can share out. */
#pragma once
#include "core/backend.h"

typedef struct job {
    int64_t items, grain; /* threads take whole grains */
    double cost;          /* of an item, roughly in nanoseconds */
    int64_t scratch_bytes;
    void (*run)(const record *r, int64_t first, int64_t end, void *scratch);
} job;

/* Code for one type, and for lanes one instruction set. A job that cannot be run has no `run`. */
typedef job job_planner(const record *r);

/* The context's threads; one in a forked child, where OpenMP's pool no longer exists. */
int thread_limit(const reams_context *ctx);

/* How many of them the job is worth. */
int threads_for(const reams_context *ctx, const job *j);
reams_status run_job(const reams_context *ctx, const record *r, const job *j, int threads);

/* The same for jobs that call BLAS or LAPACK. Threads go to the batch or to the library, never to both. */
reams_status run_library_job(const reams_context *ctx, const record *r, const job *j);
