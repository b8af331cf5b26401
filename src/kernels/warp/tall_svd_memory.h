/* The memory of the kernels that go on from a tall matrix's QR to its svd. COLS is exact. */
#pragma once
#include "kernels/warp/tall.h"
#include "math/warp/svd.h"

typedef struct svd_memory {
    qr_memory qr;
    scalar x[COLS][COLS], v[COLS][COLS];
} svd_memory;

typedef struct block_memory {
    svd_memory warp[BLOCK_ITEMS];
} block_memory;

FN tall_svd tall_svd_in(block_memory *memory, int rows) {
    svd_memory *own = &memory->warp[thread_index() / WARP];
    tall_svd t = {tall_qr_in(&own->qr, rows, COLS), (scalar *)own->x, (scalar *)own->v};
    return t;
}
