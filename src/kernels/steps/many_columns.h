/* STEP_SCREEN and STEP_RESIDUALS for columns that lie side by side. VARIANT is the step. The items are bands,
 * in which each lane has a column, and the warps take the rows in turn. */
#pragma once
#define CREW 1
#include "kernels/steps/least_squares_tasks.h"
#include "kernels/steps/spectral_step.h"
#include "math/warp/simt.h"

enum { WARPS = 16, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = sizeof(scalar) > 8 ? 2 : 3 };
enum { IN_FLIGHT = 4 };

typedef struct block_memory {
    real sums[WARPS][BAND_COLUMNS];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *m) {
    const index64 bands = (r->operand[0].cols + BAND_COLUMNS - 1) / BAND_COLUMNS, member = block / bands,
                  j = (block - member * bands) * BAND_COLUMNS + warp_lane();
    const strided a = strided_member(r, 0, member),
                  b = strided_member(r, VARIANT == STEP_SCREEN ? 0 : 1, member);
    compensated_sum total = {0, 0};
    for (index64 first = thread_index() / WARP; first < a.rows && j < a.cols; first += IN_FLIGHT * WARPS) {
        real sum = 0;
        EACH(t, IN_FLIGHT) {
            const index64 i = LESSER(first + t * WARPS, a.rows - 1);
            const scalar z = *element(a, i, j);
            const real term = VARIANT == STEP_SCREEN ? poisoned(0, z) : abs2(sub(*element(b, i, j), z));
            sum += first + t * WARPS < a.rows ? term : 0;
        }
        add_term(&total, sum);
    }
    if (VARIANT == STEP_SCREEN) {
        if (is_nan(total.sum)) *info_of(r, member) = INFO_NOT_FINITE;
        return;
    }
    m->sums[thread_index() / WARP][warp_lane()] = total.sum;
    block_sync();
    if (thread_index() >= WARP || j >= a.cols) return;
    SPAN(warp, 1, WARPS) add_term(&total, m->sums[warp][warp_lane()]);
    store_residual(r, member, j, total.sum);
}
