/* The formula for Q in ops/explicit_factors.c, in a third of its launches. */
#include "core/work/product.h"
#include "cuda/blocked/factors.h"
#include "cuda/blocked/submatrices.h"
#include "math/scalar/codes.h"

enum { PACKED, TAU, Q, VECTORS, WEIGHED };

static void add_step(const stage *s, const record *on, reflector_step step, int64_t entries) {
    add_kernel(s->list, &(kernel_choice){"reflector_steps", on->dtype, .variant = step}, on,
               on->count * entries);
}

/* Very many small members are better off in the formula's lanes. */
fitness reflectors_fit(const record *r) {
    enum { MANY = 4096 };
    return r->count <= MANY && r->operand[0].rows <= INT32_MAX / 16 ? BEST : UNFIT;
}

/* q <- (I - V T V^H) q, where `weighed` is diag(tau) V^H. An identity need not be written out. */
static void reflect(stage *s, stack packed, stack tau, stack q, bool is_identity) {
    const int64_t k = tau.rows, scratch_before = s->list->scratch_used;
    record on = *s->r;
    on.operand[PACKED] = packed, on.operand[TAU] = tau, on.operand[Q] = q;
    const stack v = on.operand[VECTORS] = stage_row_major(s, NULL, q.rows, k);
    const stack weighed = transposed_stack(on.operand[WEIGHED] = stage_row_major(s, NULL, q.rows, k));
    add_step(s, &on, REFLECTORS_WRITE_OUT, q.rows * k);
    const stack turned = is_identity ? part(weighed, 0, 0, k, q.cols) : stage_row_major(s, NULL, k, q.cols);
    if (!is_identity) stage_any_product(s, 1, weighed, q, 0, turned);
    if (k > 1) {
        const stack gram = on.operand[0] = stage_row_major(s, NULL, k, k);
        stage_any_product(s, 1, weighed, v, 0, gram);
        solve_by_halves(&(stage){s->list, &on, s->info}, PLAN_UPPER | PLAN_UPPER_UNIT, 0, gram, turned);
    }
    stage_any_product(s, -1, v, turned, !is_identity, q);
    if (is_identity) add_step(s, &on, REFLECTORS_ADD_IDENTITY, q.cols);
    s->list->scratch_used = scratch_before;
}

/* By groups from the last on, each of which changes only the rows and columns from its own on. */
void multiply_reflectors(stage *s, stack packed, stack tau, const stack *out, int plan) {
    enum { GROUP = 256 };
    const stack q = stage_row_major(s, out, out->rows, out->cols);
    if (tau.rows == 0 || tau.rows > GROUP) stage_step(s, STAGE_IN, &(staged){&q});
    for (int64_t end = tau.rows, first = 0; end > 0; end = first) {
        first = (end - 1) / GROUP * GROUP;
        reflect(s, rest(packed, first, first), part(tau, first, 0, end - first, 1), rest(q, first, first),
                end == tau.rows);
    }
    stage_step(s, STAGE_OUT, &(staged){out, &q, .plan = plan});
}

void list_reflectors(launch_list *l, const record *r) {
    const stack *q = &r->operand[Q];
    stage s = stage_open(l, r);
    multiply_reflectors(&s, r->operand[PACKED], r->operand[TAU], q, PLAN_LU | STAGE_FLAGS_OVERFLOW);
    add_step(&s, r, REFLECTORS_SPOIL, q->rows * q->cols);
}
