#include "cuda/blocked/iterates.h"

#include "core/form.h"
#include "cuda/blocked/submatrices.h"
#include "kernels/blocked/passing_over.h"
#include "kernels/split/iteration.h"
#include "kernels/split/split.h"
#include "math/scalar/portable.h"

#include <float.h>

static bool keeps_split(const iteration *it) { return it->members.dtype == REAMS_FLOAT32; }
static double kept_scale(const iteration *it, double bound) {
    return keeps_split(it) ? split_scale(bound) : 1;
}
static const stack *given(const iteration *it) { return &it->stage.r->operand[GIVEN]; }
static int reading_of(const iteration *it) {
    return it->members.parameter.goal == GOAL_POLAR ? READS_ALL : READS_LOWER;
}

double epsilon_of(const iteration *it) { return keeps_split(it) ? FLT_EPSILON : DBL_EPSILON; }

stack new_iterate(iteration *it, int64_t rows, int64_t cols) {
    return part(stage_row_major(&it->stage, NULL, round_up(rows, SQUARE), round_up(cols, SQUARE)), 0, 0, rows,
                cols);
}

static void add_step(iteration *it, stack source, stack result, iteration_parameters p) {
    record r = it->members;
    p.parts = source.data ? (int)r.operand[ITERATION_SQUARES].rows : 1;
    r.operand[ITERATION_SOURCE] = source, r.operand[ITERATION_RESULT] = result, r.launch.iteration = p;
    add_kernel(it->stage.list, &(kernel_choice){"iteration_step", r.dtype}, &r, r.count * p.parts);
}

iteration begin_iteration(launch_list *l, const record *r) {
    enum { STRIPS_EACH = 2, MOST_PARTS = 4096 };
    enum { PART = STRIPS_EACH * ITERATION_WARPS * ITERATION_SQUARES_HELD * SQUARE * SQUARE };
    const stack *a = &r->operand[GIVEN];
    iteration it = {{l, r}, *r};
    EACH(k, RECORD_OPERANDS) it.members.operand[k] = (stack){0};
    it.members.operand[ITERATION_SQUARES] =
        stage_new(&it.stage, REAMS_FLOAT64, smaller(divide_up(a->rows * a->cols, PART), MOST_PARTS), 1);
    add_step(&it, *a, (stack){0}, (iteration_parameters){ITERATION_MEASURE, reading_of(&it)});
    it.members.operand[SIZES_OPERAND] = stage_new(&it.stage, r->dtype, 1, 1);
    add_step(&it, (stack){0}, (stack){0}, (iteration_parameters){ITERATION_WEIGH});
    return it;
}

bounded scaled_input(iteration *it, double factor, double shift, double bound) {
    const bounded a = {new_iterate(it, given(it)->rows, given(it)->cols), bound};
    const double scale = kept_scale(it, bound);
    add_step(
        it, *given(it), a.matrix,
        (iteration_parameters){ITERATION_SCALE, reading_of(it), .factor = factor * scale, -1, shift * scale});
    return a;
}

static void multiply_unsplit(iteration *it, const kept_product *p) {
    launch_list *l = it->stage.list;
    const int64_t scratch_before = l->scratch_used;
    const stack c = p->product.matrix, sums = p->is_symmetric ? new_iterate(it, c.rows, c.cols) : c;
    if (p->addend.data) copy_stack(l, it->stage.r, &p->addend, &sums);
    stage_product(&it->stage, p->factor, p->left.matrix, p->right.matrix, p->addend.data ? 1 : 0, sums);
    if (p->is_symmetric || p->shift != 0)
        add_step(it, sums, c,
                 (iteration_parameters){ITERATION_SCALE, p->is_symmetric ? READS_KEPT_MEAN : READS_KEPT,
                                        .factor = 1, .shift = p->shift});
    l->scratch_used = scratch_before;
}

void multiply_iterates(iteration *it, kept_product p) {
    if (keeps_split(it))
        list_kept_product(it->stage.list, &it->members, &p);
    else
        multiply_unsplit(it, &p);
}

void require_small(iteration *it, kept_product error) {
    const double tolerance = 4 * epsilon_of(it) * (double)larger(given(it)->rows, given(it)->cols) *
                             kept_scale(it, error.product.bound);
    multiply_iterates(it, error);
    add_step(it, error.product.matrix, (stack){0}, (iteration_parameters){ITERATION_MEASURE, READS_KEPT});
    add_step(it, (stack){0}, (stack){0}, (iteration_parameters){ITERATION_JUDGE, .tolerance = tolerance});
}

void deliver_iterate(iteration *it, bounded found, bool is_symmetric, double power, int operand) {
    const stack *result = &it->stage.r->operand[operand];
    const iteration_parameters p = {ITERATION_SCALE, is_symmetric ? READS_KEPT_MEAN : READS_KEPT,
                                    .factor = 1 / kept_scale(it, found.bound), power};
    if (result->data) add_step(it, found.matrix, *result, p);
}

void end_iteration(iteration *it) {
    add_step(it, (stack){0}, it->stage.r->operand[INFO_OPERAND], (iteration_parameters){ITERATION_REPORT});
}
