/* spectral_tasks.h on a CPU, a member at a time. The build defines DTYPE and PLANNER. */
#define CREW 1
#include "cpu/lapack/factors.h"
#include "kernels/steps/spectral_tasks.h"

FN void run_tasks(const record *r, spectral_step step, int64_t first, int64_t end) {
    const index64 rows = task_rows(r), cols = task_cols(r);
    for (int64_t member = first; member < end; member++)
        for (index64 i = 0; i < rows; i++)
            for (index64 j = 0; j < cols; j++) run_task(r, step, member, i, j);
}

static bool is_finite_member(const record *r, index64 member) {
    matrix a = member_matrix(r, 0, member);
    if (a.col_stride != 1) a = transposed(a);
    if (a.col_stride != 1) return false; /* as far as is known */
    if (a.row_stride == a.cols) return all_finite(a.data, a.rows * a.cols);
    for (index64 i = 0; i < a.rows; i++)
        if (!all_finite(entry(a, i, 0), a.cols)) return false;
    return true;
}

static bool has_lost_residual(const record *r, index64 member) {
    const stack *s = &r->operand[1];
    const real *residuals = s->data ? real_entry(r, 1, member, 0) : NULL;
    bool is_lost = false;
    for (index64 j = 0; residuals && j < s->rows; j++) is_lost |= is_nan(residuals[j * s->row_stride]);
    return is_lost;
}

/* Whether that was all there is to do. */
static bool take_whole_member(const record *r, spectral_step step, index64 member) {
    if (step == STEP_SCREEN) return is_finite_member(r, member);
    if (step == STEP_SETTLE) return !has_lost_residual(r, member) && is_finite_member(r, member);
    if (picks_substituted(r, member)) copy_matrix(member_matrix(r, 1, member), member_matrix(r, 0, member));
    return true;
}

/* The steps that least squares takes on each element go a whole member at a time, or are compiled apart for
 * one batch axis, so that their addressing leaves the loops. */
static void spectral_members(const record *restrict r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const spectral_step step = step_in(r);
    const bool has_shortcut = step == STEP_SCREEN || step == STEP_SETTLE || step == STEP_PICK;
    if (r->batch_dims == 1 && step == STEP_DIVIDE)
        run_tasks(r, STEP_DIVIDE, first, end);
    else if (r->batch_dims == 1 && step == STEP_RESIDUALS)
        run_tasks(r, STEP_RESIDUALS, first, end);
    else
        for (; first < end; first++)
            if (!has_shortcut || !take_whole_member(r, step, first)) run_tasks(r, step, first, first + 1);
}

job_planner PLANNER;

job PLANNER(const record *r) {
    return (job){r->count, 1, 5.0 * (double)(r->operand[0].rows * r->operand[0].cols), 0, spectral_members};
}
