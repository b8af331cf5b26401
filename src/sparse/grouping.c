#include "sparse/grouping.h"

#include "cpu/runtime/job.h"
#include "runtime/context.h"

#include <stdlib.h>

/* A job is given a record, so this begins with one. */
typedef struct errand {
    record unused;
    range_work *work;
    const void *shared;
} errand;

static void run_errand(const record *r, int64_t first, int64_t end, void *scratch) {
    const errand *e = (const errand *)r;
    e->work(e->shared, first, end, scratch);
}

reams_status in_parallel(const reams_context *ctx, range_work *work, const void *shared, int64_t items,
                         double cost, int64_t scratch_bytes) {
    const reams_context host = host_context(ctx);
    const errand e = {.work = work, shared};
    return run_job(&host, &e.unused, &(job){items, 1, cost, scratch_bytes, run_errand}, false);
}

/* ---- A counting sort, in which each part of the items has counts of its own ---- */

enum { LEAST_PART = 1 << 15 };

typedef struct sorting {
    keyed_items items;
    int64_t parts;
    int32_t *places; /* for each part and key */
    int32_t *order;  /* NULL while they are counted */
} sorting;

static void pass_over_parts(const void *shared, int64_t part, int64_t end, void *scratch) {
    (void)scratch;
    for (const sorting s = *(const sorting *)shared; part < end; part++) {
        int32_t *places = s.places + part * s.items.key_count;
        const int64_t last = s.items.count * (part + 1) / s.parts;
        for (int64_t k = s.items.count * part / s.parts; k < last; k++) {
            const int32_t place = places[s.items.keys[k * s.items.stride]]++;
            if (s.order) s.order[place] = (int32_t)k;
        }
    }
}

static void turn_counts_into_places(const sorting *s, int32_t *starts) {
    int32_t next = 0;
    for (int64_t key = 0; key < s->items.key_count; key++) {
        starts[key] = next;
        for (int64_t part = 0; part < s->parts; part++) {
            int32_t *place = &s->places[part * s->items.key_count + key], count = *place;
            *place = next, next += count;
        }
    }
    starts[s->items.key_count] = next;
}

reams_status group_by_key(const reams_context *ctx, const keyed_items *items, int32_t *starts,
                          int32_t *order) {
    const int64_t parts =
        larger(1, smaller(thread_limit(ctx), items->count / larger(items->key_count, LEAST_PART)));
    const double cost = 2.0 * (double)items->count / (double)parts;
    sorting s = {*items, parts, host_zeros(parts * items->key_count * (int64_t)sizeof(int32_t))};
    reams_status status =
        s.places ? in_parallel(ctx, pass_over_parts, &s, parts, cost, 0) : REAMS_ERROR_MEMORY;
    if (status == REAMS_OK) {
        turn_counts_into_places(&s, starts), s.order = order;
        status = in_parallel(ctx, pass_over_parts, &s, parts, cost, 0);
    }
    free(s.places);
    return status;
}
