#include "cuda/blocked/long_columns.h"

#include "core/form.h"
#include "cuda/staging/staging.h"
#include "kernels/steps/spectral_step.h"

fitness long_columns_fit(const record *r) {
    enum { FEW_STRIPS = 4 };
    const bool is_shared_out =
        step_in(r) == STEP_ALIGN || step_in(r) == STEP_RESIDUALS || step_in(r) == STEP_SETTLE;
    return is_shared_out && divide_up(r->operand[0].rows, STRIP_ROWS) > FEW_STRIPS ? BEST : UNFIT;
}

void list_long_columns(launch_list *l, const record *given) {
    record r = *given;
    stage s = {l, &r};
    const int64_t cols = r.operand[0].cols, strips = divide_up(r.operand[0].rows, STRIP_ROWS);
    r.operand[STRIP_FIGURES] = stage_new(&s, real_dtype(r.dtype), strips, cols);
    r.operand[COLUMN_FACTORS] = stage_new(&s, r.dtype, cols, 1);
    r.operand[COLUMN_LEADERS] = stage_new(&s, REAMS_INT64, cols, 1);
    for (int turn = 0; turn <= (step_in(&r) == STEP_RESIDUALS ? TURN_GATHER : TURN_APPLY); turn++)
        add_kernel(l, &(kernel_choice){"long_columns", r.dtype, .variant = turn}, &r,
                   r.count * cols * (turn == TURN_GATHER ? 1 : strips));
}

fitness many_columns_fit(const record *r) {
    enum { LEAST_ROWS = 64, FULL_CARD = 2048 };
    const stack *a = &r->operand[0];
    if (step_in(r) != STEP_SCREEN && step_in(r) != STEP_RESIDUALS && step_in(r) != STEP_ALIGN) return UNFIT;
    const bool are_many = a->cols >= BAND_COLUMNS && r->count * a->cols >= FULL_CARD;
    return are_many && a->col_stride == 1 && a->rows >= (step_in(r) == STEP_ALIGN ? STRIP_ROWS : LEAST_ROWS)
               ? BEST
               : UNFIT;
}

void list_many_columns(launch_list *l, const record *r) {
    const char *file = step_in(r) == STEP_ALIGN ? "align_bands" : "many_columns";
    add_kernel(l, &(kernel_choice){file, r->dtype, .variant = step_in(r)}, r,
               r->count * divide_up(r->operand[0].cols, BAND_COLUMNS));
}
