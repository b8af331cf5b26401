/* One task of each step in spectral_step.h, for a crew. */
#pragma once
#include "kernels/steps/crew_rotation.h"
#include "kernels/steps/function_task.h"
#include "kernels/steps/least_squares_tasks.h"
#include "kernels/steps/spectral_step.h"
#include "kernels/warp/crew_phase.h"

FN void weigh_entry(const record *r, index64 member, index64 i, index64 j) {
    *entry_of(r, 2, member, i, j) = scaled(*entry_of(r, 0, member, i, j), *real_entry(r, 1, member, j));
}

/* The reciprocal of a subnormal divisor would overflow where the quotient does not. */
FN void divide_entry(const record *r, index64 member, index64 i, index64 j) {
    scalar *z = entry_of(r, 0, member, i, j);
    const real divisor = *real_entry(r, 1, member, i);
    *z = make_scalar(re(*z) / divisor, im(*z) / divisor);
}

FN void mirror_entry(const record *r, index64 member, index64 i, index64 j) {
    if (i < j) return;
    strided a = strided_member(r, 0, member);
    scalar z = scaled(*element(a, i, j), r->operand[1].data ? *real_entry(r, 1, member, 0) : 1);
    *element(a, j, i) = conjugate(z), *element(a, i, j) = i == j ? from_real(re(z)) : z;
}

FN void scale_entry_to_unit(const record *r, index64 member, index64 i, index64 j) {
    *entry_of(r, 2, member, i, j) =
        scale_down(unit_scaling(*real_entry(r, 1, member, 0)), *entry_of(r, 0, member, i, j));
}

FN void store_condition(const record *r, int operand, index64 member, real value, int info) {
    crew_sync();
    if (crew_rank() != 0) return;
    if (r->operand[operand].data) *real_entry(r, operand, member, 0) = info ? not_a_number() : value;
    *info_of(r, member) = info;
}

FN void divide_extreme_values(const record *r, index64 member) {
    real most = *real_entry(r, 0, member, 0), least = *real_entry(r, 0, member, r->operand[0].rows - 1);
    real ratio = most == 0 ? infinity() : r->parameter.spectral.least_first ? least / most : most / least;
    store_condition(r, 1, member, ratio, status_of_values(r, 0, member));
}

/* A matrix whose inverse is missing or overflows is singular, which is no failure here. */
FN void multiply_norms(const record *r, index64 member) {
    const int info = *info_of(r, member);
    real product = info ? infinity() : *real_entry(r, 0, member, 0) * *real_entry(r, 1, member, 0);
    store_condition(r, 2, member, is_nan(product) ? infinity() : product,
                    info == INFO_NOT_FINITE ? info : INFO_FINE);
}

FN void align_member_pair(const record *r, index64 member, index64 j) {
    singular_vectors both = {strided_member(r, 0, member), strided_member(r, 1, member)};
    align_pair(both, both, j, false, *info_of(r, member) != 0);
}

/* Where the step is a constant, no other is compiled. */
FN void run_task(const record *r, spectral_step step, index64 member, index64 i, index64 j) {
    switch (step) {
    case STEP_WEIGH: weigh_entry(r, member, i, j); break;
    case STEP_DIVIDE: divide_entry(r, member, i, j); break;
    case STEP_MIRROR: mirror_entry(r, member, i, j); break;
    case STEP_UNIT: scale_entry_to_unit(r, member, i, j); break;
    case STEP_SCREEN: screen_entry(r, member, i, j); break;
    case STEP_PICK: pick_entry(r, member, i, j); break;
    case STEP_ALIGN: align_member_pair(r, member, j); break;
    case STEP_UNIT_COLUMNS: scale_column_to_unit(r, member, j); break;
    case STEP_RESIDUALS: sum_residual(r, member, j); break;
    case STEP_SETTLE: settle_column(r, member, j); break;
    case STEP_CUT: cut_spectrum(r, member); break;
    case STEP_FUNCTION: apply_function(r, member); break;
    case STEP_TURN: turn_to_rotation(r, member); break;
    case STEP_RATIO: divide_extreme_values(r, member); break;
    case STEP_COND: multiply_norms(r, member); break;
    }
}
