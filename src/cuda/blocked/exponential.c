#include "cuda/blocked/exponential.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/blocked/submatrices.h"
#include "kernels/blocked/exponential_steps.h"

#include <math.h>
#include <stdlib.h>

/* It holds four matrices in registers. */
fitness expm_team_fit(const record *r) {
    return side_of(r) <= (r->dtype == REAMS_COMPLEX128 ? 32 : 64) ? BEST : UNFIT;
}

void list_expm_team(launch_list *l, const record *r) { list_team(l, r, "expm_team", 1); }

fitness blocked_expm_fit(const record *r) { return side_of(r) * side_of(r) <= INT32_MAX ? BEST : UNFIT; }

static void add_step(stage *s, exponential_step step, int block) {
    record r = *s->r;
    const int items = step >= SUM_EXPONENT ? FOR_COLUMNS : step >= SCALE_EXPONENT ? FOR_ENTRIES : FOR_MEMBERS;
    const int64_t n = r.operand[EXPONENT].rows;
    const int64_t each[] = {[FOR_MEMBERS] = 1,
                            [FOR_ENTRIES] = round_up(n * n, ENTRIES_IN_BLOCK),
                            [FOR_COLUMNS] = round_up(n, COLUMNS_IN_BLOCK)};
    r.launch.exponential.step = (int)step, r.launch.exponential.block = block;
    add_kernel(s->list, &(kernel_choice){"exponential", r.dtype, .variant = items}, &r,
               r.count * each[items]);
}

/* As many as the member with the shortest step needs. */
static reams_status count_squarings(const reams_context *ctx, const record *r, int64_t *turns) {
    const stack *steps = &r->operand[STEP_LENGTHS];
    const int64_t bytes = r->count * reams_dtype_size(steps->dtype);
    void *copy = host_buffer(bytes);
    const reams_status status =
        copy ? backend_of(ctx)->download(ctx, copy, steps->data, bytes) : REAMS_ERROR_MEMORY;
    double shortest = 1;
    for (int64_t k = 0; status == REAMS_OK && k < r->count; k++)
        shortest = fmin(shortest, steps->dtype == REAMS_FLOAT32 ? ((float *)copy)[k] : ((double *)copy)[k]);
    *turns = -ilogb(shortest);
    free(copy);
    return status;
}

static void sum_taylor_series(stage *s) {
    const stack *o = s->r->operand, sums[] = {o[EXPONENTIAL], o[SPARE_SQUARE]};
    const int64_t n = o[EXPONENT].rows;
    const stack first = part(o[POWERS], 0, 0, n, n), second = part(o[POWERS], n, 0, n, n),
                third = part(o[POWERS], 2 * n, 0, n, n);
    const int last = TAYLOR_BLOCKS_FOR(reams_dtype_size(real_dtype(s->r->dtype))) - 1;
    add_step(s, SUM_EXPONENT, 0), add_step(s, SURVEY_EXPONENT, 0), add_step(s, SCALE_EXPONENT, 0);
    stage_product(s, 1, first, first, 0, second), stage_product(s, 1, second, first, 0, third);
    add_step(s, SUM_SQUARE, 0), add_step(s, SUM_CUBE, 0), add_step(s, SURVEY_POWERS, 0);
    for (int block = last; block >= 0; block--) {
        add_step(s, WEIGH_POWERS, block);
        if (block < last) stage_product(s, 1, sums[(block + 1) % 2], third, 1, sums[block % 2]);
    }
}

void list_blocked_expm(launch_list *l, const record *given) {
    record r = *given;
    stage s = {l, &r};
    const stack *result = &given->operand[EXPONENTIAL];
    const int64_t n = result->rows;
    const stack f = r.operand[EXPONENTIAL] = stage_row_major(&s, result, n, n);
    r.operand[POWERS] = stage_row_major(&s, NULL, 3 * n, n),
    r.operand[SPARE_SQUARE] = stage_row_major(&s, NULL, n, n);
    r.operand[STEP_LENGTHS] = stage_new(&s, real_dtype(r.dtype), 1, 1);
    r.operand[REMARKS] = stage_new(&s, real_dtype(r.dtype), n + OTHER_REMARKS, 1);
    r.operand[COLUMN_NOTES] = stage_new(&s, real_dtype(r.dtype), 2 * n, 1);

    sum_taylor_series(&s), add_step(&s, SPLIT_DIAGONAL, 0);
    const int64_t loop = begin_counted_loop(l, count_squarings, &r);
    stage_product(&s, 1, f, f, 0, r.operand[SPARE_SQUARE]);
    add_step(&s, ADD_SQUARE, 0), add_step(&s, DOUBLE_AND_SPLIT, 0);
    end_loop(l, loop, 1);
    add_step(&s, SUM_EXPONENTIAL, 0), add_step(&s, FINISH_EXPONENTIAL, 0);
    if (f.data != result->data) copy_stack(l, &r, &f, result);
}
