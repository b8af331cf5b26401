#include "cuda/fused/team/tiles.h"

enum { LONGEST_SIDE = 8, MOST_REGISTERS = 64, MOST_INSTRUCTIONS = 768, ROUND_COST = 16 };

/* How many of `own` neighbours on an axis one load can fetch. */
static int run_along(const walk *w, int axis, int own) {
    int run = w->stride[axis] == element_bytes(w) ? RUN_BYTES / element_bytes(w) : 1;
    while (run > 1 && (own % run || w->extent[axis] % run)) run /= 2;
    return (int)larger(run, 1);
}

static tile_side side_along(const walk *w, int axis, int own) {
    return (tile_side){w->extent[axis], own, run_along(w, axis, own), (int)divide_up(w->extent[axis], own)};
}

/* In multiplications, of which four warps are issued while one load is served. */
static int64_t cost_of_load(int run) { return 2 + 4 / run; }

static int64_t cost_of_factor(const walk *w, tile_side side) {
    const int depth = w->rank - 1;
    return side.own * cost_of_load((int)larger(side.run, run_along(w, depth, w->extent[depth])));
}

static int64_t cost_of_tile(const job *first, tiling t, element_cost each) {
    const walk *left = &first->operand[LEFT], *right = &first->operand[RIGHT];
    const int64_t elements = (int64_t)t.rows.own * t.cols.own;
    const int64_t cost =
        ROUND_COST + elements * (each.instructions + each.transfers * cost_of_load(t.cols.run));
    if (first->kind != PRODUCT_JOB) return cost;
    return cost +
           left->extent[left->rank - 1] * (elements * parts_in(left->dtype) + cost_of_factor(left, t.rows) +
                                           cost_of_factor(right, t.cols));
}

static tiling tiling_of(const job *first, int rows, int cols) {
    const int outer = first->operand->rank - 2;
    const int across = first->kind == PRODUCT_JOB ? RIGHT : first->kind == SUM_JOB ? TERMS : RESULT_OPERAND;
    tiling t = {side_along(&first->operand[first->kind == PRODUCT_JOB ? LEFT : across], outer, rows),
                side_along(&first->operand[across], outer + 1, cols)};
    t.tiles = elements_in(first->operand, outer) * t.rows.groups * t.cols.groups;
    return t;
}

tiling choose_tiling(const job *first, element_cost each, int threads) {
    const int most = (int)smaller(MOST_REGISTERS / each.registers, MOST_INSTRUCTIONS / each.instructions);
    tiling best = tiling_of(first, 1, 1);
    int64_t least = INT64_MAX;
    for (int cols = 1; cols <= LONGEST_SIDE; cols++)
        for (int rows = 1; rows <= LONGEST_SIDE && rows * cols <= most; rows++) {
            const tiling t = tiling_of(first, rows, cols);
            const int64_t cost = divide_up(t.tiles, threads) * cost_of_tile(first, t, each);
            if (cost < least) least = cost, best = t;
        }
    return best;
}
