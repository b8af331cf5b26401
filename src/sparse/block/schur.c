#include "sparse/block/schur.h"

#include "graph/elements.h"

static view *inverses_of(const schur_system *s, const band *b) { return &s->inverses[b - s->kept.first]; }

reams_status open_schur(const reams_context *ctx, holdings *h, const block_jacobian *j, bool eliminates,
                        schur_system *s) {
    const band *last = j->bands.end - eliminates;
    *s = (schur_system){j,
                        {j->bands.first, last},
                        {last, j->bands.end},
                        eliminates ? last->first_column : j->cols,
                        eliminates ? last->size : 0};
    HOLD_ON_HOST(ctx, h, s->inverses, j->bands.end - j->bands.first);
    for (const band *b = j->bands.first; b < j->bands.end; b++)
        TRY(hold_vector(ctx, h, j->dtype, b->count * b->size * b->size, inverses_of(s, b)));
    TRY(hold_vector(ctx, h, j->dtype, j->rows, &s->per_row));
    TRY(hold_vector(ctx, h, j->dtype, j->cols, &s->per_column));
    TRY(hold_vector(ctx, h, j->dtype, j->rows * s->inner, &s->whitened));
    return fill_view(ctx, &s->whitened, 0);
}

/* ---- Diagonal blocks ---- */

static reams_status invert_diagonal(const reams_context *ctx, const schur_system *s, const band *b,
                                    int inner) {
    void *blocks = view_data(inverses_of(s, b));
    const void *base = NULL;
    for (const family *f = s->j->families; f < s->j->families + s->j->family_count; f++) {
        if (f->band != b) continue;
        const void *values = view_data(&f->values);
        TRY(sum_terms(ctx, &f->by_column,
                      &(block_task){BLOCK_PAIRS,
                                    {f->rows, b->size, f->rows, b->size, inner},
                                    .out = blocks,
                                    base,
                                    values,
                                    values,
                                    view_data(&s->whitened)}));
        base = blocks;
    }
    return run_task(ctx, s->j->dtype,
                    &(block_task){BLOCK_INVERT,
                                  {b->size, b->size},
                                  b->count,
                                  blocks,
                                  .input = element_at(s->damping, b->first_column)});
}

static reams_status divide_in(const reams_context *ctx, const schur_system *s, band_range range,
                              const view *x, const view *out) {
    for (const band *b = range.first; b < range.end; b++)
        TRY(run_task(ctx, s->j->dtype,
                     &(block_task){BLOCK_DIVIDE,
                                   {b->size, b->size},
                                   b->count,
                                   element_at(out, b->first_column),
                                   .left = view_data(inverses_of(s, b)),
                                   .input = element_at(x, b->first_column)}));
    return REAMS_OK;
}

reams_status invert_schur_diagonal(const reams_context *ctx, const schur_system *s) {
    for (const band *b = s->kept.first; b < s->kept.end; b++) TRY(invert_diagonal(ctx, s, b, s->inner));
    return REAMS_OK;
}

reams_status divide_by_schur_diagonal(const reams_context *ctx, const schur_system *s, const view *x,
                                      const view *out) {
    return divide_in(ctx, s, s->kept, x, out);
}

/* ---- Elimination ---- */

reams_status eliminate(const reams_context *ctx, schur_system *s, const view *damping) {
    const band *b = s->eliminated.first;
    s->damping = damping;
    if (!s->inner) return REAMS_OK;
    TRY(invert_diagonal(ctx, s, b, 0));
    for (const family *f = s->j->families; s->order && f < s->j->families + s->j->family_count; f++)
        if (f->band == b)
            TRY(run_task(ctx, s->j->dtype,
                         &(block_task){BLOCK_WHITEN, shape_of(f), f->count, view_data(&s->whitened),
                                       .left = view_data(&f->values), view_data(inverses_of(s, b)),
                                       .list = f->sites}));
    return REAMS_OK;
}

reams_status reduce_side(const reams_context *ctx, const schur_system *s, const view *b,
                         const view *reduced) {
    if (!s->inner) return copy_view(ctx, b, reduced);
    TRY(divide_in(ctx, s, s->eliminated, b, &s->per_column));
    TRY(multiply_blocks(ctx, s->j, &(block_product){s->eliminated, &s->per_row, NULL, 1, &s->per_column}));
    return multiply_blocks_back(ctx, s->j, &(block_product){s->kept, reduced, b, -1, &s->per_row});
}

/* Leaves F x in `per_row`, and C^-1 (b - E' F x) in E's part of `out`. */
static reams_status follow_kept(const reams_context *ctx, const schur_system *s, const view *b, const view *x,
                                const view *out) {
    TRY(multiply_blocks(ctx, s->j, &(block_product){s->kept, &s->per_row, NULL, 1, x}));
    TRY(multiply_blocks_back(ctx, s->j, &(block_product){s->eliminated, out, b, -1, &s->per_row}));
    return divide_in(ctx, s, s->eliminated, out, out);
}

reams_status substitute_back(const reams_context *ctx, const schur_system *s, const view *b, const view *x) {
    return s->inner ? follow_kept(ctx, s, b, x, x) : REAMS_OK;
}

reams_status multiply_schur(const reams_context *ctx, const schur_system *s, const view *x, const view *out) {
    TRY(follow_kept(ctx, s, NULL, x, &s->per_column));
    TRY(multiply_blocks(ctx, s->j,
                        &(block_product){s->eliminated, &s->per_row, &s->per_row, 1, &s->per_column}));
    return multiply_blocks_back(ctx, s->j, &(block_product){s->kept, out, NULL, 1, &s->per_row});
}
