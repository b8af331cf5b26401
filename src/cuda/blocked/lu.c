/* LU by groups of panels, right-looking. */
#include "core/form.h"
#include "cuda/blocked/factors.h"
#include "cuda/blocked/panels.h"
#include "cuda/blocked/submatrices.h"

/* The columns from `end` to `last` lose the product of the steps from `first` to `end`. */
static void update_right(stage *s, stack a, int64_t first, int64_t end, int64_t last) {
    stage_product(s, -1, part(a, end, first, a.rows - end, end - first),
                  part(a, first, end, end - first, last - end), 1,
                  part(a, end, end, a.rows - end, last - end));
}

/* A panel's threads also swap the rows, so it takes many; the more if it has a multiprocessor to itself. */
static void factor_in_place(stage *s, stack a, stack pivots) {
    const record *r = s->r;
    const int64_t cols = a.cols, steps = smaller(a.rows, cols);
    panels p = {*s,
                *r,
                "lu_panel",
                width_within(r, s->list->g->shared_limit),
                .thread_bytes = 128,
                .least_warps = 4,
                .keeps_warps = r->count <= s->list->g->multiprocessors};
    p.on.operand[0] = a, p.on.operand[1] = pivots;
    for (int64_t first = 0, last = 0; first < steps; first = last) {
        last = steps - first <= GROUP ? cols : first + GROUP;
        const int64_t end = smaller(last, steps);
        for (int64_t k = first; k < end; k += p.width) {
            const int64_t next = smaller(k + p.width, end);
            factor_panel(&p, k, next - k, k - first, last - next);
            update_right(s, a, k, next, last);
        }
        if (last == cols) break;
        solve_by_halves(s, PLAN_LOWER | PLAN_LOWER_UNIT, first, part(a, first, first, GROUP, GROUP),
                        part(a, first, last, GROUP, cols - last));
        update_right(s, a, first, last, cols);
    }
}

/* A panel's one block would take long over the rows of a very wide matrix. So the columns past its square are
 * solved for afterwards, by the whole card. */
static void factor_wide(stage *s, stack a, stack pivots) {
    const int64_t n = a.rows;
    const stack square = part(a, 0, 0, n, n), given_square = part(s->r->operand[0], 0, 0, n, n);
    const stack sides = rest(a, 0, n), given_sides = rest(s->r->operand[0], 0, n);
    const stack order = stage_new(s, REAMS_INT32, n, 1);
    if (!pivots.data) pivots = stage_new(s, REAMS_INT32, n, 1);
    stage_step(s, STAGE_SCREEN, &(staged){&given_sides, .plan = PLAN_LU});
    stage_step(s, STAGE_IN, &(staged){&square, &given_square, .plan = PLAN_LU});
    factor_in_place(s, square, pivots);
    stage_step(s, STAGE_ORDER, &(staged){&order, &pivots});
    stage_step(s, STAGE_IN, &(staged){&sides, &given_sides, &order, .plan = PLAN_LU | STAGE_UNSCREENED});
    if (n > 1) solve_by_halves(s, PLAN_LOWER | PLAN_LOWER_UNIT, 0, square, sides);
}

void list_blocked_lu(launch_list *l, const record *r) {
    enum { A, FACTORS, PIVOTS };
    enum { MOST_PAST_SQUARE = 1024 };
    const stack *given = &r->operand[A];
    stage s = stage_open(l, r);
    /* By rows, so that swaps move runs of memory. */
    const stack a = stage_row_major(&s, &r->operand[FACTORS], given->rows, given->cols);
    if (a.cols - a.rows > MOST_PAST_SQUARE) {
        factor_wide(&s, a, r->operand[PIVOTS]);
    } else {
        stage_step(&s, STAGE_IN, &(staged){&a, given, .plan = PLAN_LU});
        factor_in_place(&s, a, r->operand[PIVOTS]);
    }
    stage_lu_factors(&s, &a, NULL);
}

/* ---- L and U by themselves ---- */

/* A crew has one multiprocessor. */
fitness lu_parts_fit(const record *r) {
    enum { SMALL = 1 << 14, MANY = 256 };
    return r->count < MANY && r->operand[0].rows * r->operand[0].cols > SMALL ? BEST : UNFIT;
}

void list_lu_parts(launch_list *l, const record *r) {
    enum { SCREENED = 4 };
    const stack *factors = &r->operand[0];
    record screening = *r, unpacking = *r;
    unpacking.operand[SCREENED] = screening.operand[INFO_OPERAND] =
        stage_new(&(stage){l, r}, REAMS_INT32, 1, 1);
    stage s = stage_open(l, &screening);
    stage_step(&s, STAGE_SCREEN, &(staged){factors, .plan = PLAN_LU});
    add_kernel(l, &(kernel_choice){"lu_parts", r->dtype}, &unpacking,
               r->count * factors->rows * factors->cols);
}
