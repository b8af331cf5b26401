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

/* The context's threads, or the default. One inside a parallel region of the program's OpenMP. */
int thread_limit(const reams_context *ctx);

/* Runs the job on as many of them as it is worth. */
reams_status run_job(const reams_context *ctx, const record *r, const job *j, bool calls_blas);

/* The bytes that it then allocates. */
int64_t job_scratch(const reams_context *ctx, const record *r, const job *j, bool calls_blas);
