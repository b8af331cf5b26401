/* The formula for Q in ops/explicit_factors.c, in a third of its launches. */
#include "core/work/product.h"
#include "cuda/blocked/factors.h"
#include "cuda/blocked/submatrices.h"
#include "math/scalar/codes.h"

/* Very many small members are better off in the formula's lanes. */
fitness reflectors_fit(const record *r) {
    enum { MANY = 4096 };
    return r->count <= MANY && r->operand[0].rows <= INT32_MAX / 16 ? BEST : UNFIT;
}

/* q <- (I - V T V^H) q, where `weighed` is diag(tau) V^H. */
static void reflect(stage *s, stack v, stack weighed, stack q, bool is_identity) {
    const int64_t k = v.cols, scratch_before = s->list->scratch_used;
    const stack turned = is_identity ? part(weighed, 0, 0, k, q.cols) : stage_row_major(s, NULL, k, q.cols);
    if (!is_identity) stage_any_product(s, 1, weighed, q, 0, turned);
    if (k > 1) {
        record solving = *s->r;
        const stack gram = solving.operand[0] = stage_row_major(s, NULL, k, k);
        stage_any_product(s, 1, weighed, v, 0, gram);
        solve_by_halves(&(stage){s->list, &solving, s->info}, PLAN_UPPER | PLAN_UPPER_UNIT, 0, gram, turned);
    }
    stage_any_product(s, -1, v, turned, 1, q);
    s->list->scratch_used = scratch_before;
}

/* By groups from the last on, each of which changes only the rows and columns from its own on. */
void list_reflectors(launch_list *l, const record *r) {
    enum { PACKED, TAU, Q, VECTORS, WEIGHED };
    enum { GROUP = 256 };
    const int64_t m = r->operand[Q].rows, n = r->operand[Q].cols, k = r->operand[TAU].rows;
    stage s = stage_open(l, r);
    record on = *r;
    const stack q = on.operand[Q] = stage_row_major(&s, &r->operand[Q], m, n);
    on.operand[VECTORS] = stage_row_major(&s, NULL, m, k),
    on.operand[WEIGHED] = stage_row_major(&s, NULL, m, k);
    add_kernel(l, &(kernel_choice){"reflector_steps", r->dtype}, &on, r->count * m * n);
    for (int64_t end = k, first = 0; end > 0; end = first) {
        first = (end - 1) / GROUP * GROUP;
        reflect(&s, part(on.operand[VECTORS], first, first, m - first, end - first),
                transposed_stack(part(on.operand[WEIGHED], first, first, m - first, end - first)),
                rest(q, first, first), end == k);
    }
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[Q], &q, .plan = PLAN_LU | STAGE_FLAGS_OVERFLOW});
    add_kernel(l, &(kernel_choice){"reflector_steps", r->dtype, .variant = true}, r, r->count * m * n);
}
