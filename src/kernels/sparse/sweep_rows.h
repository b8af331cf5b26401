/* The visits and conclusions of solve_state.h by number, for each back end's loop. */
#pragma once
#include "kernels/sparse/block_jacobi.h"
#include "kernels/sparse/cgnr.h"
#include "kernels/sparse/lsmr.h"
#include "kernels/sparse/refinement.h"

/* These get the sum of each row's squares in place of its product. */
FN bool takes_squares(visit_kind kind) { return kind == VISIT_SQUARES || kind == VISIT_ROW_SIZES; }

/* These visits are rare, so their products can be slow. Each term is of the scaled A, and made in float64,
 * where a product of two float32 is exact. */
FN bool is_careful(visit_kind kind) {
    return takes_squares(kind) || kind == VISIT_RESIDUAL || kind == VISIT_COARSE_GRADIENT ||
           kind == VISIT_EXACT_GRADIENT;
}

FN double product_term(visit_kind kind, const solve_state *k, number value, number input) {
    if (!is_careful(kind)) return (double)(value * input);
    double a = k->a_scale * value;
    return kind == VISIT_COARSE_GRADIENT  ? coarse_part(k, a, input)
           : kind == VISIT_EXACT_GRADIENT ? fine_part(k, a, input)
                                          : a * (takes_squares(kind) ? a : input);
}

/* Entry i of a product that an earlier record made, or 0 if there is none. */
FN double stored_product(visit_kind kind, const record *r, index64 i) {
    const void *product = r->operand[CSR_OUTPUT].data;
    bool takes_one = kind == VISIT_GRADIENT || kind == VISIT_CGNR_IMAGE || kind == VISIT_LSMR_LEFT ||
                     kind == VISIT_LSMR_RIGHT;
    return takes_one && product ? get(product, i) : 0;
}

/* A bit for each sum that a visit makes afresh. */
FN int sums_made_by(visit_kind kind) {
    switch (kind) {
    case VISIT_MEASURE: return 1 << SIZE_OF_A | 1 << SIZE_OF_B | 1 << SIZE_OF_D | 1 << SIZE_OF_X;
    case VISIT_INVERT_BLOCKS: return 1 << SIZE_OF_INVERSES;
    case VISIT_EXACT_GRADIENT:
    case VISIT_GRADIENT: return 1 << SUM_GRADIENT | 1 << SUM_DAMPED_X | 1 << SUM_OVERLAP;
    case VISIT_SIZES:
    case VISIT_DAMPED_ANGLE:
    case VISIT_CORRECT: return (1 << SUMS) - (1 << SUM_GRADIENT); /* all that are over columns */
    case VISIT_ROW_SIZES: return 1 << SUM_ROW_WEIGHTED | 1 << SUM_UNMET_ROWS;
    case VISIT_RESIDUAL:
    case VISIT_BEGIN_CORRECTION:
    case VISIT_CGNR_MOVE:
    case VISIT_LSMR_LEFT: return 1 << SUM_RESIDUAL;
    case VISIT_CGNR_IMAGE: return 1 << SUM_IMAGE;
    case VISIT_APPLY_BLOCKS:
    case VISIT_LSMR_RIGHT: return 1 << SUM_GRADIENT;
    case VISIT_ANSWER:
    case VISIT_CGNR_DIRECTION:
    case VISIT_LSMR_MOVE: return 1 << SUM_DAMPED_STEP;
    default: return 0;
    }
}

__attribute__((always_inline)) FN void visit_index(visit_kind kind, const record *r, const solve_state *k,
                                                   index64 i, double product, double *sums) {
    switch (kind) {
    case VISIT_NOTHING: break;
    case VISIT_MEASURE: visit_measure(k, i, sums); break;
    case VISIT_COARSE_GRADIENT:
    case VISIT_SQUARES: k->squares[i] = product; break;
    case VISIT_WEIGH: visit_weigh(k, i); break;
    case VISIT_UNIT_DIAGONAL: visit_unit_diagonal(k, i); break;
    case VISIT_INVERT_BLOCKS: visit_invert_blocks(k, i, sums); break;
    case VISIT_GUESS: visit_guess(k, i); break;
    case VISIT_RESIDUAL: visit_residual(k, i, product, sums); break;
    case VISIT_EXACT_GRADIENT: visit_exact_gradient(k, i, product, sums); break;
    case VISIT_DAMPED_ANGLE: visit_damped_angle(k, i, sums); break;
    case VISIT_DRAW_PROBE: visit_draw_probe(k, i); break;
    case VISIT_BEGIN_CORRECTION: visit_begin_correction(k, i, sums); break;
    case VISIT_SIZES: visit_sizes(k, i, sums); break;
    case VISIT_CORRECT: visit_correct(k, i, sums); break;
    case VISIT_ROW_SIZES: visit_row_sizes(k, i, product, sums); break;
    case VISIT_ANSWER: visit_answer(k, i, sums); break;
    case VISIT_STORE: put(r->operand[CSR_OUTPUT].data, i, product); break;
    case VISIT_GRADIENT: visit_gradient(k, i, k->a_scale * product, sums); break;
    case VISIT_APPLY_BLOCKS: visit_apply_blocks(k, i, sums); break;
    case VISIT_CGNR_DIRECTION: visit_cgnr_direction(k, i, sums); break;
    case VISIT_CGNR_IMAGE: visit_cgnr_image(k, i, product, sums); break;
    case VISIT_CGNR_MOVE: visit_cgnr_move(k, i, sums); break;
    case VISIT_LSMR_MOVE: visit_lsmr_move(k, i, sums); break;
    case VISIT_LSMR_LEFT: visit_lsmr_left(k, i, product, sums); break;
    case VISIT_LSMR_RIGHT: visit_lsmr_right(k, i, product, sums); break;
    }
}

/* The others never end in a conclusion, so their kernels need no registers for one. */
FN bool may_conclude(visit_kind kind) {
    return kind != VISIT_STORE && kind != VISIT_CGNR_DIRECTION && kind != VISIT_CGNR_MOVE &&
           kind != VISIT_LSMR_MOVE;
}

FN bool has_flag(const record *r, int flag) { return (r->parameter.sweep.flags & flag) != 0; }

FN void conclude_start(solve_state *k) {
    double residual_squared = k->total[SUM_RESIDUAL] + k->total[SUM_DAMPED_X];
    double normal = sqrt(k->total[SUM_GRADIENT]);
    if (!k->guessed) conclude_reference(k);
    if (k->reference == 0) k->reference = normal; /* A'b = 0, so only the guess gives a scale */
    start_cgnr(k), start_lsmr(k);
    judge(k, residual_squared, normal, k->b_squared - residual_squared, false);
    k->b_is_zero = k->b_squared == 0;
    if (k->b_is_zero && k->guessed) k->b_squared = residual_squared;
}

/* Ranks take the mean of the sums that they repeat, so that all have the same scalars and stop together. */
FN void merge_ranks(solve_state *k) {
    SPAN(sum, SUM_GRADIENT, SUMS) k->total[sum] /= k->total[TOTAL_RANKS];
}

/* The end of a sweep, for one thread, once any sums have been added up. */
FN void conclude(const record *r, solve_state *k) {
    conclusion which = (conclusion)r->parameter.sweep.conclusion;
    if (has_flag(r, ADD_UP)) {
        k->total[TOTAL_RANKS] = 1, k->total[TOTAL_ROWS] = (double)k->rows;
        k->total[TOTAL_CANCELS] = has_flag(r, CANCEL);
    } else if (which != CONCLUDE_NOTHING) {
        merge_ranks(k);
    }
    switch (which) {
    case CONCLUDE_NOTHING: return;
    case CONCLUDE_TOTALS: break;
    case CONCLUDE_SCALES: conclude_scales(k); break;
    case CONCLUDE_BLOCKS: conclude_blocks(k); break;
    case CONCLUDE_REFERENCE: conclude_reference(k); break;
    case CONCLUDE_START: conclude_start(k); break;
    case CONCLUDE_CGNR_LENGTH: conclude_cgnr_length(k); break;
    case CONCLUDE_CGNR_STEP: conclude_cgnr_step(k); break;
    case CONCLUDE_LSMR_LEFT: conclude_lsmr_left(k); break;
    case CONCLUDE_LSMR_STEP: conclude_lsmr_step(k); break;
    case CONCLUDE_CHECK: conclude_check(k); break;
    case CONCLUDE_ANSWER: conclude_answer(k); break;
    }
    if (k->reason == RUNNING && k->total[TOTAL_CANCELS] > 0) k->reason = STOP_CALLBACK;
}
