#include "sparse/block/jacobian.h"

#include "graph/elements.h"
#include "sparse/grouping.h"

/* ---- The pattern ---- */

static family *family_for(block_jacobian *j, family *first_of_band, const strip *s) {
    for (family *f = first_of_band; f < j->families + j->family_count; f++)
        if (f->rows == s->rows) return f;
    j->families[j->family_count] = (family){s->band, s->rows};
    return &j->families[j->family_count++];
}

/* A band with no blocks gets an empty family, whose sums are its zeros. */
static void form_families(block_jacobian *j) {
    for (const band *b = j->bands.first; b < j->bands.end; b++) {
        family *first = j->families + j->family_count;
        for (strip *s = j->strips; s < j->strips + j->strip_count; s++) {
            if (s->band != b) continue;
            s->family = family_for(j, first, s);
            s->first = s->family->count, s->family->count += s->count;
        }
        if (first == j->families + j->family_count) family_for(j, first, &(strip){b, 1});
    }
}

static void place_blocks(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const strip s = *(const strip *)shared;
    block_site *sites = s.family->host_sites + s.first;
    for (int64_t k = first; k < end; k++)
        sites[k] =
            (block_site){(int)(s.first_row + k * s.rows), (int)(s.shift + (s.blocks ? s.blocks[k] : k))};
}

typedef struct ordered_family {
    const family *family;
    const int32_t *order;
} ordered_family;

static void list_terms(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const ordered_family *o = shared;
    for (int64_t k = first; k < end; k++)
        o->family->terms[k] = (block_term){o->order[k], o->family->host_sites[o->order[k]].row};
}

static reams_status sort_family(const reams_context *ctx, holdings *h, holdings *passing, family *f) {
    int32_t *order = NULL;
    HOLD_ON_HOST(ctx, passing, order, f->count);
    HOLD_ON_HOST(ctx, h, f->terms, f->count);
    HOLD_ON_HOST(ctx, h, f->starts, f->band->count + 1);
    TRY(group_by_key(ctx, &(keyed_items){&f->host_sites->column, 2, f->count, f->band->count}, f->starts,
                     order));
    return in_parallel(ctx, list_terms, &(ordered_family){f, order}, f->count, 2, 0);
}

static reams_status lay_out_family(const reams_context *ctx, holdings *h, const block_jacobian *j,
                                   family *f) {
    const int size = f->band->size;
    if (f->count > INT32_MAX) return refuse("a Jacobian may have 2^31 - 1 blocks of one shape");
    HOLD_ON_HOST(ctx, h, f->host_sites, f->count);
    for (const strip *s = j->strips; s < j->strips + j->strip_count; s++)
        if (s->family == f) TRY(in_parallel(ctx, place_blocks, s, s->count, 1, 0));
    holdings passing = {0};
    const reams_status status = sort_family(ctx, h, &passing, f);
    release_holdings(&passing);
    TRY(status);
    TRY(hold_on_device(ctx, h, f->host_sites, f->count * (int64_t)sizeof *f->sites,
                       (const void **)&f->sites));
    TRY(plan_sums(ctx, h, j->dtype, &(sorted_terms){f->terms, 1, f->starts, f->band->count, size * size},
                  &f->by_column));
    return hold_vector(ctx, h, j->dtype, f->count * f->rows * size, &f->values);
}

reams_status lay_out_jacobian(const reams_context *ctx, holdings *h, block_jacobian *j) {
    HOLD_ON_HOST(ctx, h, j->families, j->strip_count + (j->bands.end - j->bands.first));
    j->family_count = 0;
    form_families(j);
    for (int64_t k = 0; k < j->family_count; k++) TRY(lay_out_family(ctx, h, j, &j->families[k]));
    return REAMS_OK;
}

/* ---- Values ---- */

view values_of_strip(const strip *s) {
    return part_of(&s->family->values, s->first * s->rows * s->band->size, 3,
                   (int64_t[]){s->count, s->rows, s->band->size});
}

reams_status hold_strip(const reams_context *ctx, const strip *s, const view *held) {
    const view values = values_of_strip(s);
    return run_task(ctx, values.form.dtype,
                    &(block_task){BLOCK_HOLD, shape_of(s->family), s->count, view_data(&values),
                                  .input = element_at(held, s->band->first_column),
                                  s->family->sites + s->first});
}

static reams_status clear_rows(const reams_context *ctx, const view *y, int64_t first, int64_t end) {
    if (end <= first) return REAMS_OK;
    const view rows = part_of(y, first, 1, (int64_t[]){end - first});
    return fill_view(ctx, &rows, 0);
}

reams_status multiply_blocks(const reams_context *ctx, const block_jacobian *j, const block_product *p) {
    int64_t written = p->base ? j->rows : 0;
    for (const strip *s = j->strips; s < j->strips + j->strip_count; s++) {
        if (!is_within(p->range, s->band)) continue;
        const view values = values_of_strip(s);
        TRY(clear_rows(ctx, p->out, written, s->first_row));
        TRY(run_task(ctx, j->dtype,
                     &(block_task){BLOCK_MULTIPLY, shape_of(s->family), s->count, view_data(p->out),
                                   s->first_row < written ? view_data(p->out) : NULL, view_data(&values),
                                   .input = element_at(p->input, s->band->first_column),
                                   s->family->sites + s->first, p->factor}));
        written = larger(written, s->first_row + s->count * s->rows);
    }
    return clear_rows(ctx, p->out, written, j->rows);
}

reams_status multiply_blocks_back(const reams_context *ctx, const block_jacobian *j, const block_product *p) {
    for (const family *f = j->families; f < j->families + j->family_count; f++) {
        if (!is_within(p->range, f->band)) continue;
        const view *base = f > j->families && f[-1].band == f->band ? p->out : p->base;
        const int64_t first = f->band->first_column;
        TRY(sum_terms(ctx, &f->by_column,
                      &(block_task){BLOCK_MULTIPLY_BACK, shape_of(f), .out = element_at(p->out, first),
                                    base ? element_at(base, first) : NULL, view_data(&f->values),
                                    .input = p->input ? view_data(p->input) : NULL, .factor = p->factor}));
    }
    return REAMS_OK;
}
