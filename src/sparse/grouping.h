/* Work on patterns, shared among the host's threads. No result depends on how many there are. */
#pragma once
#include "core/backend.h"

typedef void range_work(const void *shared, int64_t first, int64_t end, void *scratch);

/* An item takes about `cost` nanoseconds. Each thread has `scratch_bytes` of its own, unset. */
reams_status in_parallel(const reams_context *ctx, range_work *work, const void *shared, int64_t items,
                         double cost, int64_t scratch_bytes);

/* Item k has the key keys[k * stride], which is below `key_count`. */
typedef struct keyed_items {
    const int32_t *keys;
    int64_t stride, count, key_count;
} keyed_items;

/* A stable sort: the items with some key are order[k] for starts[key] <= k < starts[key + 1]. */
reams_status group_by_key(const reams_context *ctx, const keyed_items *items, int32_t *starts,
                          int32_t *order);
