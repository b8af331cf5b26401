/* The blocks of block Jacobi. Those of one size lie together, so that they are one batch of matrices. */
#include "sparse/solver.h"

#include "graph/elements.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LARGEST_BLOCK = 1024 };

static reams_status check_sizes(const int64_t *sizes, int64_t count, int64_t cols) {
    int64_t covered = 0;
    if (count < 0) return refuse("the number of blocks cannot be negative, got %" PRId64, count);
    for (int64_t k = 0; k < count; covered += sizes[k++])
        if (sizes[k] < 1 || sizes[k] > LARGEST_BLOCK)
            return refuse("a block's size must be from 1 to %d columns, but block %" PRId64 " has %" PRId64,
                          LARGEST_BLOCK, k, sizes[k]);
    if (covered == cols) return REAMS_OK;
    return refuse("the blocks' sizes must add up to the %" PRId64 " columns, got %" PRId64, cols, covered);
}

/* `next` has a count for each size, and is left with where its blocks start. Returns the elements in all. */
static int64_t form_groups(reams_solver *s, int64_t *next) {
    int64_t elements = 0;
    for (int64_t size = 1; size <= LARGEST_BLOCK; size++) {
        int64_t count = next[size];
        if (count) s->groups[s->group_count++] = (block_group){size, count, elements};
        next[size] = elements, elements += count * size * size;
    }
    return elements;
}

static reams_status upload_places(const reams_context *ctx, reams_solver *s, int64_t *next) {
    int64_t bytes = s->a->shape[1] * (int64_t)sizeof(block_place);
    block_place *places = host_buffer(bytes), *place = places;
    if (!places) return REAMS_ERROR_MEMORY;
    for (int64_t k = 0; k < s->options.block_count; k++) {
        int size = (int)s->options.block_sizes[k];
        for (int position = 0; position < size; position++)
            *place++ = (block_place){next[size], size, position};
        next[size] += size * size;
    }
    reams_status status = upload_vector(ctx, places, REAMS_INT64, bytes / 8, &s->array[ARRAY_PLACES]);
    free(places);
    return status;
}

reams_status lay_out_blocks(const reams_context *ctx, reams_solver *s) {
    int64_t count = s->options.block_count, next[LARGEST_BLOCK + 1] = {0};
    TRY(check_sizes(s->options.block_sizes, count, s->a->shape[1]));
    s->groups = host_zeros(smaller(count, LARGEST_BLOCK) * (int64_t)sizeof *s->groups);
    if (!s->groups) return REAMS_ERROR_MEMORY;
    for (int64_t k = 0; k < count; k++) next[s->options.block_sizes[k]]++;
    int64_t elements = form_groups(s, next);
    TRY(upload_places(ctx, s, next));
    TRY(new_vector(ctx, matrix_dtype(s->a), elements, &s->array[ARRAY_BLOCKS]));
    TRY(fill_view(ctx, &s->array[ARRAY_BLOCKS], 0)); /* an all-reduce reads the diagonal before it is set */
    TRY(new_vector(ctx, matrix_dtype(s->a), elements, &s->array[ARRAY_FACTORS]));
    return new_vector(ctx, REAMS_INT32, count, &s->array[ARRAY_FAILURES]);
}

static view group_view(const view *all, const block_group *g) {
    return (view){all->storage,
                  g->start,
                  {all->form.dtype, 3, {g->count, g->size, g->size}},
                  {g->size * g->size, g->size, 1}};
}

reams_status factor_blocks(const reams_context *ctx, const reams_solver *s) {
    for (const block_group *g = s->groups; g < s->groups + s->group_count; g++) {
        reams_tensor blocks = {1, group_view(&s->array[ARRAY_BLOCKS], g)};
        reams_tensor factors = {1, group_view(&s->array[ARRAY_FACTORS], g)}, *lower = &factors;
        reams_tensor failures = {1, s->array[ARRAY_FAILURES]}, *info = &failures;
        failures.view.form.shape[0] = g->count;
        TRY(reams_cholesky(ctx, &blocks, REAMS_LOWER, &lower, &info));
    }
    return REAMS_OK;
}
