/* The visits and conclusions of solve_state.h by number, for each back end's loop. */
#pragma once
#include "kernels/block_jacobi.h"
#include "kernels/cgnr.h"
#include "kernels/lsmr.h"

/* One term of a row's product. VISIT_SQUARES sums the squares of the row instead. */
FN double product_term(visit_kind kind, const solve_state *k, number value, number input) {
    return kind == VISIT_SQUARES ? square(k->a_scale * value) : (double)(value * input);
}

/* Entry i of a product that an earlier record made, or 0 if there is none. */
FN double stored_product(visit_kind kind, const record *r, index64 i) {
    const void *product = r->operand[CSR_OUTPUT].data;
    bool takes_one = kind == VISIT_RESIDUAL || kind == VISIT_GRADIENT || kind == VISIT_CGNR_IMAGE ||
                     kind == VISIT_LSMR_LEFT || kind == VISIT_LSMR_RIGHT;
    return takes_one && product ? get(product, i) : 0;
}

/* A bit for each sum that a visit makes afresh. */
FN int sums_made_by(visit_kind kind) {
    switch (kind) {
    case VISIT_MEASURE: return 1 << SIZE_OF_A | 1 << SIZE_OF_B | 1 << SIZE_OF_D | 1 << SIZE_OF_X;
    case VISIT_INVERT_BLOCKS: return 1 << SIZE_OF_INVERSES;
    case VISIT_GRADIENT: return 1 << SUM_GRADIENT | 1 << SUM_DAMPED_X | 1 << SUM_OVERLAP;
    case VISIT_RESIDUAL:
    case VISIT_CGNR_MOVE:
    case VISIT_LSMR_LEFT: return 1 << SUM_RESIDUAL;
    case VISIT_CGNR_IMAGE: return 1 << SUM_IMAGE;
    case VISIT_APPLY_BLOCKS:
    case VISIT_LSMR_RIGHT: return 1 << SUM_GRADIENT;
    case VISIT_SPREAD:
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
    case VISIT_SQUARES: k->squares[i] = product; break;
    case VISIT_WEIGH: visit_weigh(k, i); break;
    case VISIT_UNIT_DIAGONAL: visit_unit_diagonal(k, i); break;
    case VISIT_INVERT_BLOCKS: visit_invert_blocks(k, i, sums); break;
    case VISIT_GUESS: visit_guess(k, i); break;
    case VISIT_RESIDUAL: visit_residual(k, i, product, sums); break;
    case VISIT_SPREAD: visit_spread(k, i, sums); break;
    case VISIT_ANSWER: visit_answer(k, i, sums); break;
    case VISIT_STORE: put(r->operand[CSR_OUTPUT].data, i, product); break;
    case VISIT_GRADIENT: visit_gradient(k, i, product, sums); break;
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

FN bool has_flag(const record *r, int flag) { return ((int)r->parameter[SWEEP_FLAGS] & flag) != 0; }

FN void conclude_start(solve_state *k) {
    double residual_squared = k->total[SUM_RESIDUAL] + k->total[SUM_DAMPED_X];
    double normal = sqrt(k->total[SUM_GRADIENT]);
    if (!k->guessed) conclude_reference(k);
    if (k->reference == 0) k->reference = normal; /* A'b = 0, so only the guess gives a scale */
    start_cgnr(k), start_lsmr(k);
    judge(k, residual_squared, normal, k->b_squared - residual_squared, false);
}

/* Ranks take the mean of the sums that they repeat, so that all have the same scalars and stop together. */
FN void merge_ranks(solve_state *k) {
    SPAN(sum, SUM_GRADIENT, SUMS) k->total[sum] /= k->total[TOTAL_RANKS];
}

/* The end of a sweep, for one thread, once any sums have been added up. */
FN void conclude(const record *r, solve_state *k) {
    conclusion which = (conclusion)r->parameter[SWEEP_CONCLUSION];
    if (has_flag(r, ADD_UP)) {
        k->total[TOTAL_RANKS] = 1, k->total[TOTAL_ROWS] = (double)k->rows;
        k->total[TOTAL_CANCELS] = has_flag(r, CANCEL);
    } else if (which != CONCLUDE_NOTHING) {
        merge_ranks(k);
    }
    switch (which) {
    case CONCLUDE_NOTHING: return;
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
