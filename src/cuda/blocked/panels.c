#include "cuda/blocked/panels.h"

#include "core/form.h"
#include "cuda/blocked/factors.h"

enum { WARP = 32, LEAST_WIDTH = 4, MOST_WIDTH = 32 };
enum { PANEL_BYTES = 128 << 10 }; /* half of a multiprocessor's registers */

static int64_t column_bytes(const record *r) {
    return bucket(r->operand[0].rows, WARP) * reams_dtype_size(r->dtype);
}

/* A panel has only one multiprocessor, so a few very tall matrices are better off with cuSOLVER. For QR
 * that is so only where panels are at their narrowest. */
fitness panel_fit(const record *r) {
    const int64_t rows = r->operand[0].rows;
    if (rows > PANEL_BYTES || LEAST_WIDTH * column_bytes(r) > PANEL_BYTES) return UNFIT;
    if (r->op == OP_QR && width_within(r, INT64_MAX) > LEAST_WIDTH) return BEST;
    return rows > 1024 * r->count ? BEST_IN_GRAPH : BEST;
}

int width_within(const record *r, int64_t shared_bytes) {
    int width = r->dtype == REAMS_COMPLEX128 ? MOST_WIDTH / 2 : MOST_WIDTH;
    while (width > LEAST_WIDTH &&
           (width * column_bytes(r) > PANEL_BYTES || (width + 2) * column_bytes(r) > shared_bytes))
        width /= 2;
    return width;
}

void factor_panel(panels *p, int64_t first, int64_t width, int64_t before, int64_t after) {
    const int depth = (int)divide_up(p->thread_bytes, p->width * reams_dtype_size(p->on.dtype));
    const int64_t rows = p->on.operand[0].rows - (p->keeps_warps ? 0 : first);
    const int warps = bucket(divide_up(rows, (int64_t)depth * WARP), p->least_warps);
    p->on.launch = (launch_parameters){.panel = {first, (int)width, (int)before, (int)after}};
    add_kernel(p->stage.list, &(kernel_choice){p->file, p->on.dtype, depth, p->width, warps}, &p->on,
               p->on.count);
}
