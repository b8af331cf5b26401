/* Substitution by halves: our kernel solves with the triangles on the diagonal, and products do the rest. */
#include "core/form.h"
#include "core/work/product.h"
#include "cuda/blocked/factors.h"
#include "cuda/blocked/relays.h"
#include "cuda/blocked/submatrices.h"
#include "math/scalar/portable.h"

enum { FEW = 64 }; /* members */

static int largest_triangle(const record *r) { return reams_dtype_size(r->dtype) > 4 ? 64 : 128; }

static void solve_triangle(stage *s, int plan, int64_t first, stack a, stack x) {
    enum { COLUMNS = 128, LEAST_ORDER = 16 }; /* of one block */
    record r = *s->r;
    r.operand[0] = a, r.operand[1] = x;
    r.parameter.plan = plan, r.launch.first_row = first;
    kernel_choice choice = {"triangle_panel", r.dtype, largest_triangle(&r), COLUMNS, 1};
    if (x.cols > 1)
        choice.file = "triangle_columns",
        choice.rows = bucket(smaller(s->r->operand[0].rows, choice.rows), LEAST_ORDER);
    add_kernel(s->list, &choice, &r, r.count * divide_up(x.cols, COLUMNS));
}

void solve_by_halves(stage *s, int plan, int64_t first, stack a, stack x) {
    if (a.rows <= largest_triangle(s->r)) {
        solve_triangle(s, plan, first, a, x);
        return;
    }
    const int64_t half = round_up(a.rows / 2, largest_triangle(s->r)), start[] = {0, half},
                  size[] = {half, a.rows - half};
    const int early = (plan & PLAN_UPPER) != 0, late = !early;
    stack solved = part(x, start[early], 0, size[early], x.cols),
          open = part(x, start[late], 0, size[late], x.cols);
    solve_by_halves(s, plan, first + start[early],
                    part(a, start[early], start[early], size[early], size[early]), solved);
    stage_product(s, -1, part(a, start[late], start[early], size[late], size[early]), solved, 1, open);
    solve_by_halves(s, plan, first + start[late], part(a, start[late], start[late], size[late], size[late]),
                    open);
}

/* A few columns of a few matrices give the products too little to do. The relay reads a triangle for each. */
static bool suits_relay(const record *r, const stack *x) {
    enum { MOST_COLUMNS = 64, MOST_UNKNOWNS = 80000 };
    if (r->count > FEW || x->cols > MOST_COLUMNS || x->rows <= largest_triangle(r)) return false;
    return x->cols == 1 ||
           (r->count * x->rows * x->cols <= MOST_UNKNOWNS && r->batch_dims < RECORD_BATCH_DIMS);
}

static void solve_with(stage *s, int plan, stack a, stack x) {
    if (suits_relay(s->r, &x))
        stage_triangle_relay(s, plan, a, x);
    else
        solve_by_halves(s, plan, 0, a, x);
}

/* A relay is quicker than a block, but needs six launches around it. */
static bool suits_one_block(const record *r) {
    enum { SHORT = 256, LONGEST = 1024, ROWS_FOR_EACH = LONGEST / FEW };
    return r->operand[1].cols == 1 &&
           r->operand[0].rows <= larger(SHORT, smaller(r->count, FEW) * ROWS_FOR_EACH);
}

/* L^H x = y is solved as L^T conj(x) = conj(y). */
void list_blocked_substitute(launch_list *l, const record *r) {
    const stack *a = &r->operand[0];
    if (suits_one_block(r)) {
        add_kernel(l, &(kernel_choice){"triangle_block", r->dtype, bucket(a->rows, 256)}, r, r->count);
        return;
    }
    int plan = r->parameter.plan;
    stage s = stage_open(l, r);
    stack order, x = stage_sides(&s, true, &order);
    if (plan & PLAN_LOWER) solve_with(&s, plan & (PLAN_LOWER | PLAN_LOWER_UNIT), *a, x);
    if (plan & PLAN_MIRROR && is_complex(r->dtype)) {
        stage_step(&s, STAGE_IN, &(staged){&x, &x, .plan = PLAN_LU | PLAN_CONJUGATE | STAGE_UNSCREENED});
        plan ^= PLAN_CONJUGATE;
    }
    if (plan & PLAN_UPPER)
        solve_with(&s, plan & (PLAN_UPPER | PLAN_UPPER_UNIT), plan & PLAN_MIRROR ? transposed_stack(*a) : *a,
                   x);
    stage_solutions(&s, &x, &order, plan);
}

fitness blocked_substitute_fit(const record *r) {
    return larger(r->operand[0].rows, r->operand[1].cols) <= INT32_MAX / 16 ? BEST : UNFIT;
}
