#include "sparse/block/normal_solver.h"

#include "graph/elements.h"

#include <math.h>

/* ---- Choosing. Times are predicted and never measured, so that each run takes the same way. ---- */

/* In nanoseconds. The host's are for one core, and the GPU's are estimates from an H100's data sheet. */
typedef struct rates {
    double cg_step, cg_element;   /* for a step, and for each element of J */
    double pair, pair_element;    /* for each product of blocks, and each element of that */
    double dense_row, dense_flop; /* of a dense factorisation */
    double trip, sent_element;    /* to bring S to the host */
    double study_element;         /* to find the pattern of S, for each element of J */
} rates;

static const rates ON_HOST = {1e3, 0.6, 4, 0.1, 200, 0.03, 0, 0, 10},
                   ON_GPU = {6e4, 0.008, 0.1, 0.003, 800, 5e-5, 6e4, 0.7, 2};
static const double SPARSE_FLOP = 0.04, SPARSE_ENTRY = 2;

enum {
    FEW_CG_STEPS = 10,
    USUAL_CG_STEPS = 30,
    MANY_ELEMENTS = 1 << 22,
    SMALL_ORDER = 64,
    PAIRS_IN_PROPORTION = 128,
    FEW_PAIRS = 1 << 24
};

static const rates *rates_on(const reams_context *ctx) { return ctx->device->is_host ? &ON_HOST : &ON_GPU; }

static double elements_of(const block_jacobian *j) {
    double count = 0;
    for (int64_t k = 0; k < j->family_count; k++) count += (double)form_size(&j->families[k].values.form);
    return count;
}

/* Memory stays in proportion to J, but gives way if conjugate gradients fail. */
static bool has_room(const normal_solver *s, bool is_needed) {
    const double own = elements_of(s->schur.j) * (double)reams_dtype_size(s->schur.j->dtype);
    return s->direct_bytes <= fmax(own, 0x1p30) * (is_needed ? 8 : 1);
}

static reams_linear_solver direct_method(const normal_solver *s) {
    return s->direct.sparse ? REAMS_LINEAR_SPARSE : REAMS_LINEAR_DENSE;
}

/* Leaves the direct solver as the quicker of its two kinds. */
static reams_status weigh_direct(const reams_context *ctx, normal_solver *s) {
    const rates *rate = rates_on(ctx);
    const complement *c = &s->direct.complement;
    const double n = (double)s->schur.order, elements = (double)c->elements, pairs = (double)c->pairs;
    const double width = (double)reams_dtype_size(s->schur.j->dtype);
    double time = n * (rate->dense_row + n * n / 3 * rate->dense_flop), bytes = 2 * n * n * width;
    if (n > SMALL_ORDER && elements < n * n / 4) {
        TRY(analyse_sparse(ctx, &s->schur, &s->direct));
        const cholesky_cost cost = cholesky_cost_of(s->direct.sparse);
        const double sparse = rate->trip + elements * rate->sent_element + cost.flops * SPARSE_FLOP +
                              (double)cost.entries * SPARSE_ENTRY;
        if (sparse < time || bytes > fmax((double)cost.bytes, 0x1p30))
            time = sparse, bytes = (double)cost.bytes;
        else
            cholesky_free(s->direct.sparse), s->direct.sparse = NULL;
    }
    s->direct_time = time + pairs * (rate->pair + rate->pair_element * elements / fmax((double)c->blocks, 1));
    s->direct_bytes = bytes + elements * width + pairs * 2 * sizeof(block_term);
    return REAMS_OK;
}

static bool has_too_many_pairs(const complement *c) {
    double blocks = 0;
    for (int64_t k = 0; k < c->list_count; k++) blocks += (double)c->lists[k].family->count;
    return c->most_pairs > fmin(fmax(FEW_PAIRS, PAIRS_IN_PROPORTION * blocks), INT32_MAX);
}

/* Finds the complement's pattern, once. Unless a kind was asked for, it also predicts what factors would
 * cost. */
static reams_status study_direct(const reams_context *ctx, normal_solver *s) {
    complement *c = &s->direct.complement;
    if (s->is_studied) return REAMS_OK;
    close_normal_solver(s);
    TRY(find_cliques(ctx, s->held, &s->schur, c));
    if (s->wanted || !has_too_many_pairs(c)) {
        TRY(find_complement(ctx, s->held, c));
        if (s->wanted == REAMS_LINEAR_SPARSE) TRY(analyse_sparse(ctx, &s->schur, &s->direct));
        if (!s->wanted) TRY(weigh_direct(ctx, s));
    }
    s->is_studied = true;
    return REAMS_OK;
}

/* Conjugate gradients often solve a large bundle in less time than that study takes, so there it waits until
 * they have taken as long. */
static reams_status choose_method(const reams_context *ctx, normal_solver *s) {
    const double elements = elements_of(s->schur.j);
    s->cg_step_time = rates_on(ctx)->cg_step + rates_on(ctx)->cg_element * elements;
    s->study_time = s->schur.inner && elements > MANY_ELEMENTS ? rates_on(ctx)->study_element * elements : 0;
    s->direct_time = s->direct_bytes = INFINITY;
    s->first_choice = s->wanted ? s->wanted : s->schur.order ? REAMS_LINEAR_CG : REAMS_LINEAR_DENSE;
    if (s->wanted == REAMS_LINEAR_CG || !s->schur.order || (!s->wanted && s->study_time > 0)) return REAMS_OK;
    TRY(study_direct(ctx, s));
    if (!s->wanted && !(has_room(s, false) && s->direct_time <= USUAL_CG_STEPS * s->cg_step_time))
        return REAMS_OK;
    s->first_choice = direct_method(s);
    return open_direct(ctx, s->held, &s->schur, &s->direct);
}

static bool may_switch(const normal_solver *s) { return !s->wanted && s->method == REAMS_LINEAR_CG; }

reams_status open_normal_solver(const reams_context *ctx, const block_jacobian *j, bool eliminates,
                                normal_solver *s) {
    TRY(open_schur(ctx, s->held, j, eliminates, &s->schur));
    view *const vectors[] = {&s->reduced, &s->cg.z, &s->cg.p, &s->cg.q};
    for (int k = 0; k < COUNT_OF(vectors); k++)
        TRY(hold_vector(ctx, s->held, j->dtype, s->schur.order, vectors[k]));
    return choose_method(ctx, s);
}

void close_normal_solver(normal_solver *s) { cholesky_free(s->direct.sparse), s->direct.sparse = NULL; }

void restart_normal_solver(normal_solver *s) { s->method = s->first_choice, s->steps = 0, s->cg_time = 0; }

reams_status prefer_factors(const reams_context *ctx, normal_solver *s) {
    if (!may_switch(s)) return REAMS_OK;
    TRY(study_direct(ctx, s));
    if (has_room(s, true)) s->method = direct_method(s);
    return REAMS_OK;
}

/* Once a solve has cost more than a factorisation would, the later ones are by that. */
static reams_status reconsider(const reams_context *ctx, normal_solver *s) {
    if (!may_switch(s) || s->steps < FEW_CG_STEPS || s->cg_time < s->study_time) return REAMS_OK;
    TRY(study_direct(ctx, s));
    if (s->steps * s->cg_step_time > s->direct_time && has_room(s, s->care == ROUGHLY && !s->is_settled))
        s->method = direct_method(s);
    return REAMS_OK;
}

/* ---- Solving ---- */

reams_status prepare_normal_solver(const reams_context *ctx, normal_solver *s, const view *damping) {
    TRY(reconsider(ctx, s));
    TRY(eliminate(ctx, &s->schur, damping));
    if (!s->schur.order) return REAMS_OK;
    if (s->method == REAMS_LINEAR_CG) return invert_schur_diagonal(ctx, &s->schur);
    TRY(open_direct(ctx, s->held, &s->schur, &s->direct));
    return factor_direct(ctx, &s->schur, &s->direct);
}

static reams_status multiply(const reams_context *ctx, const void *schur, const view *x, const view *out) {
    return multiply_schur(ctx, schur, x, out);
}

static reams_status precondition(const reams_context *ctx, const void *schur, const view *x,
                                 const view *out) {
    return divide_by_schur_diagonal(ctx, schur, x, out);
}

static reams_status iterate(const reams_context *ctx, normal_solver *s, thoroughness care, const view *x) {
    static const cg_limits by_care[] = {
        [ROUGHLY] = {0.1, 500}, [CLOSELY] = {1e-3, 5000}, [EXACTLY] = {1e-14, 50000}};
    cg_limits limits = by_care[care];
    limits.between_looks = ctx->device->is_host || s->cg_step_time > 4 * ON_GPU.cg_step ? 1 : 4;
    const linear_operator complement = {multiply, precondition, &s->schur, s->schur.damping};
    TRY(conjugate_gradients(ctx, s->sweeper, &complement, &s->cg, limits, &s->reduced, x));

    const sweep_state *k = &s->sweeper->seen;
    s->steps = k->steps, s->is_settled = k->phase == CG_SETTLED;
    s->care = care, s->cg_time += s->steps * s->cg_step_time;
    return k->phase == CG_BROKEN && !(k->gain > 0) ? fill_view(ctx, x, NAN) : REAMS_OK;
}

reams_status solve_normal(const reams_context *ctx, normal_solver *s, thoroughness care, const view *b,
                          const view *x) {
    const view kept = part_of(x, 0, 1, &s->schur.order);
    s->steps = 0, s->is_settled = true;
    if (s->schur.order) {
        TRY(reduce_side(ctx, &s->schur, b, &s->reduced));
        TRY(s->method == REAMS_LINEAR_CG ? iterate(ctx, s, care, &kept)
                                         : solve_direct(ctx, &s->direct, &s->reduced, &kept));
    }
    return substitute_back(ctx, &s->schur, b, x);
}
