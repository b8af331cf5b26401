/* Substitution by halves: our kernel solves with the triangles on the diagonal, and cuBLAS multiplies the
 * rest. */
#include "core/form.h"
#include "core/product.h"
#include "cuda/blocked_factors.h"
#include "cuda/kernels.h"
#include "cuda/submatrices.h"
#include "kernels/portable.h"

static int largest_triangle(const record *r) { return reams_dtype_size(r->dtype) > 4 ? 64 : 128; }

static void solve_triangle(stage *s, int plan, int64_t first, stack a, stack x) {
    enum { COLUMNS = 128 }; /* of one block */
    record r = *s->r;
    r.operand[0] = a, r.operand[1] = x;
    r.whole = plan, r.parameter[0] = (double)first;
    kernel_choice choice = {x.cols > 1 ? "triangle_columns" : "triangle_panel", r.dtype, largest_triangle(&r),
                            COLUMNS, 1};
    if (s->status == REAMS_OK)
        s->status = launch_kernel(s->ctx, &choice, &r, r.count * divide_up(x.cols, COLUMNS));
}

/* x <- T^-1 x, for the one triangle in the plan, whose first row is row `first` of its matrix. */
static void solve_by_halves(stage *s, void *handle, int plan, int64_t first, stack a, stack x) {
    if (a.rows <= largest_triangle(s->r)) {
        solve_triangle(s, plan, first, a, x);
        return;
    }
    const int64_t half = round_up(a.rows / 2, largest_triangle(s->r)), start[] = {0, half},
                  size[] = {half, a.rows - half};
    const int early = (plan & PLAN_UPPER) != 0, late = !early;
    stack solved = part(x, start[early], 0, size[early], x.cols),
          open = part(x, start[late], 0, size[late], x.cols);
    solve_by_halves(s, handle, plan, first + start[early],
                    part(a, start[early], start[early], size[early], size[early]), solved);
    stage_product(s, handle, -1, part(a, start[late], start[early], size[late], size[early]), solved, 1,
                  open);
    solve_by_halves(s, handle, plan, first + start[late],
                    part(a, start[late], start[late], size[late], size[late]), open);
}

/* L^H x = y is solved as L^T conj(x) = conj(y). */
static reams_status run_substitute(const reams_context *ctx, void *handle, const record *r) {
    const stack *a = &r->operand[0];
    int plan = (int)r->whole;
    stage s = stage_open(ctx, r);
    stack order, x = stage_sides(&s, true, &order);
    if (plan & PLAN_LOWER) solve_by_halves(&s, handle, plan & (PLAN_LOWER | PLAN_LOWER_UNIT), 0, *a, x);
    if (plan & PLAN_MIRROR && is_complex(r->dtype)) {
        stage_step(&s, STAGE_IN, &(staged){&x, &x, .plan = PLAN_LU | PLAN_CONJUGATE});
        plan ^= PLAN_CONJUGATE;
    }
    if (plan & PLAN_UPPER)
        solve_by_halves(&s, handle, plan & (PLAN_UPPER | PLAN_UPPER_UNIT), 0,
                        plan & PLAN_MIRROR ? transposed_stack(*a) : *a, x);
    stage_solutions(&s, &x, &order, plan);
    return stage_close(&s);
}

static fitness substitute_fit(const record *r) {
    return larger(r->operand[0].rows, r->operand[1].cols) <= INT32_MAX / 16 ? BEST : UNFIT;
}

static reams_status launch_substitute(const reams_context *ctx, const record *r) {
    return with_vendor(ctx, CUBLAS, run_substitute, r);
}

const route blocked_substitute = {substitute_fit, launch_substitute};
