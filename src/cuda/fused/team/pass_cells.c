#include "cuda/fused/team/pass_cells.h"

#include "cuda/fused/team/buffers.h"
#include "kernels/elements/reduction.h"

/* To load the result of a product is to take its sum; that of a map, its place in its array. */
static element load_element(pass *s, int n, int operand, int term, reams_dtype dtype) {
    const cell load = {CELL_LOAD, real_dtype(dtype), .results = parts_in(dtype),
                       .detail = n * JOB_OPERANDS + operand, .whole = term};
    const int id = add_cell(&s->cells, load, 0, NULL);
    const int re = add_cell(&s->cells, (cell){CELL_RESULT, load.type}, 1, &id);
    return (element){dtype, re,
                     is_complex(dtype) ? add_cell(&s->cells, (cell){CELL_RESULT, load.type}, 1, &id)
                                       : real_cell(&s->cells, load.type, 0)};
}

static element stored_element(pass *s, int n, int operand) {
    const job *j = &s->jobs[n];
    const walk *w = &j->operand[operand];
    if (!w->rank) return known_element(&s->cells, w->dtype, 0, 0);
    if (!(j->reads >> operand & 1)) return value_of_buffer(&s->cells, &s->plan->buffers[w->buffer]);
    for (int earlier = n - 1; earlier >= 0; earlier--)
        if (same_walk(w, s->jobs[earlier].operand)) return s->results[earlier];
    return load_element(s, n, operand, 0, w->dtype);
}

static element operand_element(pass *s, int n, int operand) {
    element z = stored_element(s, n, operand);
    if (!(s->jobs[n].negates >> operand & 1)) return z;
    if (is_complex(z.dtype)) z.im = unary_cell(&s->cells, CELL_NEGATE, z.im);
    z.re = unary_cell(&s->cells, CELL_NEGATE, z.re);
    return z;
}

static element arange_element(pass *s, int n) {
    const record *r = s->jobs[n].step->record;
    cells *c = &s->cells;
    const element rise =
        weigh_element(c, load_element(s, n, RESULT_OPERAND, 0, REAMS_FLOAT64), r->parameter.map.im, 0);
    element z = known_element(c, r->dtype, 0, 0);
    z.re = convert_cell(c, real_dtype(r->dtype),
                        add_elements(c, known_element(c, REAMS_FLOAT64, r->parameter.map.re, 0), rise).re);
    return z;
}

static element mapped_element(pass *s, int n) {
    const record *r = s->jobs[n].step->record;
    element given[3];
    if (r->parameter.map.function == MAP_ARANGE) return arange_element(s, n);
    for (int k = 0; k < COUNT_OF(given); k++) given[k] = operand_element(s, n, k + 1);
    return map_element(&s->cells, r, given, 0);
}

/* The norm of the norms of parts is that of the whole, and counts add up. */
static element summed_element(pass *s) {
    const walk *w = &s->jobs->operand[TERMS];
    const int count = w->extent[w->rank - 1];
    record r = *s->jobs->step->record;
    element terms[MOST_TERMS];
    int room[2 * MOST_TERMS];
    if (s->jobs->sums_parts && r.parameter.sum.kind <= REDUCE_MODULI) r.parameter.sum.kind = REDUCE_SUM;
    for (int k = 0; k < count; k++) terms[k] = load_element(s, 0, TERMS, k, w->dtype);
    return reduce_elements(&s->cells, &r, count, terms, room);
}

static element product_element(pass *s) {
    const record *r = s->jobs->step->record;
    const product_factor alpha = r->parameter.product.alpha, beta = r->parameter.product.beta;
    cells *c = &s->cells;
    const double sign = __builtin_parity(s->jobs->negates) ? -1 : 1;
    const element sum = load_element(s, 0, RESULT_OPERAND, 0, r->dtype);
    const element z = weigh_element(c, sum, sign * alpha.re, sign * alpha.im);
    if (!(s->jobs->reads >> OLD & 1)) return z;
    return add_elements(c, z, weigh_element(c, operand_element(s, 0, OLD), beta.re, beta.im));
}

static void find_cells(pass *s) {
    for (int n = 0; n < s->count; n++) {
        const job_kind kind = s->jobs[n].kind;
        const reams_dtype dtype = s->jobs[n].operand->dtype;
        const element z = s->results[n] = kind == MAP_JOB   ? mapped_element(s, n)
                                          : kind == SUM_JOB ? summed_element(s)
                                                            : product_element(s);
        if (is_stored(s, n))
            add_cell(&s->cells, (cell){CELL_STORE, real_dtype(dtype), .detail = n}, parts_in(dtype),
                     (int[]){z.re, z.im});
    }
}

static element_cost cost_of_element(const pass *s) {
    enum { FUNCTION = 32 };
    element_cost cost = {0};
    for (const cell *x = s->cells.all + 1; x < s->cells.all + s->cells.count; x++) {
        if (x->last_use == UNUSED_CELL || x->op <= CELL_RESULT) continue;
        const bool moves = x->op == CELL_LOAD || x->op == CELL_STORE;
        const bool is_dear = x->op == CELL_CALL || x->op == CELL_DIVIDE || x->op == CELL_SQRT;
        cost.instructions += is_dear ? FUNCTION : 1, cost.transfers += moves;
        if (moves) cost.registers += (x->count + x->results) * (int)reams_dtype_size(x->type) / 4;
    }
    /* A product is worth a large tile, though the maps after it must then take theirs a few at a time. */
    if (s->jobs->kind == PRODUCT_JOB) cost.registers = (cost.registers + 1) / 2;
    cost.registers = (int)larger(cost.registers, element_bytes(s->jobs->operand) / 2);
    return cost;
}

reams_status work_out_pass(const team_plan *p, const job *first, int threads, pass *s) {
    *s = (pass){p, first, (int)(end_of_pass(p, first) - first), first->operand->rank - 2};
    open_cells(&s->cells);
    TRY(s->cells.status);
    find_cells(s);
    TRY(s->cells.status);
    find_uses(&s->cells);
    s->tiling = choose_tiling(first, cost_of_element(s), threads);
    return REAMS_OK;
}
