#include "sparse/block/direct.h"

#include "core/views.h"
#include "graph/elements.h"
#include "runtime/context.h"

#include <math.h>

/* ---- Opening ---- */

static int32_t blocks_before(const schur_system *s, const band *end) {
    int64_t count = 0;
    for (const band *b = s->kept.first; b < end; b++) count += b->count;
    return (int32_t)count;
}

static reams_status analyse_pattern(const reams_context *ctx, holdings *passing, const schur_system *s,
                                    direct_solver *d) {
    const complement *c = &d->complement;
    const int32_t count = blocks_before(s, s->kept.end);
    int32_t *sizes = NULL, *rows = NULL, *cols = NULL;
    HOLD_ON_HOST(ctx, passing, sizes, count);
    HOLD_ON_HOST(ctx, passing, rows, c->blocks);
    HOLD_ON_HOST(ctx, passing, cols, c->blocks);
    const block_pattern pattern = {count, sizes, c->blocks, rows, cols};
    for (const band *b = s->kept.first; b < s->kept.end; b++)
        for (int64_t k = 0; k < b->count; k++) *sizes++ = b->size;
    for (const pairing *p = c->pairings; p < c->pairings + c->pairing_count; p++) {
        const int32_t first_row = blocks_before(s, left_band(p)), first_col = blocks_before(s, right_band(p));
        for (int64_t k = 0; k < p->count; k++)
            *rows++ = first_row + p->sites[k].row, *cols++ = first_col + p->sites[k].column;
    }
    return cholesky_analyse(ctx, &pattern, s->j->dtype, &d->sparse);
}

reams_status analyse_sparse(const reams_context *ctx, const schur_system *s, direct_solver *d) {
    holdings passing = {0};
    const reams_status status = analyse_pattern(ctx, &passing, s, d);
    release_holdings(&passing);
    return status;
}

static reams_status open_dense(const reams_context *ctx, holdings *h, const schur_system *s,
                               direct_solver *d) {
    const complement *c = &d->complement;
    const reams_form square = {s->j->dtype, 2, {s->order, s->order}};
    HOLD_ON_HOST(ctx, h, d->sites, c->pairing_count);
    for (int64_t k = 0; k < c->pairing_count; k++)
        TRY(hold_on_device(ctx, h, c->pairings[k].sites, c->pairings[k].count * (int64_t)sizeof(block_site),
                           &d->sites[k]));
    TRY(hold_array(ctx, h, &square, &d->matrix));
    TRY(hold_array(ctx, h, &square, &d->factor));
    return hold_array(ctx, h, &(reams_form){REAMS_INT32}, &d->info);
}

reams_status open_direct(const reams_context *ctx, holdings *h, const schur_system *s, direct_solver *d) {
    const reams_context host = host_context(ctx);
    if (d->is_open) return REAMS_OK;
    if (!d->sparse) TRY(open_dense(ctx, h, s, d));
    TRY(list_pairs(ctx, h, &d->complement));
    TRY(hold_vector(ctx, h, s->j->dtype, d->complement.elements, &d->values));
    if (d->sparse && !ctx->device->is_host) {
        TRY(hold_array(&host, h, &d->values.form, &d->host_values));
        TRY(hold_vector(&host, h, s->j->dtype, s->order, &d->host_vector));
    }
    d->is_open = true;
    return REAMS_OK;
}

/* ---- Factoring and solving ---- */

static reams_status factor_dense(const reams_context *ctx, const schur_system *s, const direct_solver *d,
                                 const view *damping) {
    const view diagonal = view_diagonal(d->matrix, 0, 0, 1);
    TRY(fill_view(ctx, &d->matrix, 0));
    TRY(copy_view(ctx, damping, &diagonal));
    for (int64_t k = 0; k < d->complement.pairing_count; k++) {
        const pairing *p = &d->complement.pairings[k];
        const band *left = left_band(p), *right = right_band(p);
        TRY(run_task(
            ctx, s->j->dtype,
            &(block_task){BLOCK_SCATTER,
                          {left->size, right->size},
                          p->count * left->size * right->size,
                          element_at(&d->matrix, left->first_column * s->order + right->first_column),
                          .left = element_at(&d->values, p->first_element),
                          .list = d->sites[k],
                          .row_stride = s->order}));
    }
    reams_tensor *factor = &(reams_tensor){1, d->factor}, *info = &(reams_tensor){1, d->info};
    return reams_cholesky(ctx, &(reams_tensor){1, d->matrix}, REAMS_LOWER, &factor, &info);
}

/* `v` becomes its copy in the host's `room`, unless there is no need for one. */
static reams_status bring_to_host(const reams_context *ctx, const view **v, const view *room) {
    if (!room->storage) return REAMS_OK;
    TRY(copy_view(ctx, *v, room));
    return *v = room, REAMS_OK;
}

reams_status factor_direct(const reams_context *ctx, const schur_system *s, direct_solver *d) {
    const view damping = part_of(s->damping, 0, 1, &s->order), *shift = &damping, *values = &d->values;
    int64_t bad_row = -1;
    TRY(form_complement(ctx, s, &d->complement, values));
    if (!d->sparse) return factor_dense(ctx, s, d, shift);
    TRY(bring_to_host(ctx, &values, &d->host_values));
    TRY(bring_to_host(ctx, &shift, &d->host_vector));
    TRY(cholesky_factor(ctx, d->sparse, view_data(values), view_data(shift), &bad_row));
    d->has_failed = bad_row >= 0;
    return REAMS_OK;
}

reams_status solve_direct(const reams_context *ctx, const direct_solver *d, const view *b, const view *x) {
    if (!d->sparse) {
        reams_tensor *out = &(reams_tensor){1, *x}, *info = &(reams_tensor){1, d->info};
        return reams_cholesky_solve(ctx, &(reams_tensor){1, d->factor}, &(reams_tensor){1, *b}, REAMS_LOWER,
                                    &out, &info);
    }
    if (d->has_failed) return fill_view(ctx, x, NAN);
    const view *on_host = d->host_vector.storage ? &d->host_vector : x;
    TRY(copy_view(ctx, b, on_host));
    TRY(cholesky_solve(ctx, d->sparse, view_data(on_host), 1));
    return on_host == x ? REAMS_OK : copy_view(ctx, on_host, x);
}
