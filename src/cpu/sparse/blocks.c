/* Block-sparse records, for one type and one kind of vectors. The build defines DTYPE, LANE_BYTES and
 * PLANNER. Sums are cut into parts by their size alone, so the thread count does not change a bit of them. */
#include "cpu/runtime/job.h"
#include "kernels/block_sparse/block_singles.h"
#include "kernels/block_sparse/block_vectors.h"

/* ---- Blocks ---- */

enum { MOST_LINES = 9, MOST_VECTORS = 3, SUM_REGISTERS = LANE_BYTES == 64 ? 18 : 9 };

/* The targets are covered by tiles of that many lines and vectors. */
FN void sum_in_tiles(block_visit visit, const record *r, block_shape s, int lines, int vectors,
                     index64 item) {
    const term_run run = run_at(r, item);
    real sums[(MOST_LINES + 1) * MOST_VECTORS];
    if (visit == BLOCK_MULTIPLY_BACK)
        for (int column = 0; column < s.cols; column += vectors * WIDTH)
            multiply_back(r, s, run, (sum_tile){0, 1, column, vectors}, sums);
    else
        for (int line = 0; line < s.cols; line += lines)
            for (int column = 0; column < s.right_cols; column += vectors * WIDTH)
                add_pairs(r, s, run, (sum_tile){line, lines, column, vectors}, sums);
}

/* The tiles suit blocks of `typical` columns. */
FN void visit_items(block_visit visit, const record *shared, block_shape s, int typical, int64_t first,
                    int64_t end) {
    const int vectors = LESSER((typical + WIDTH - 1) / WIDTH, MOST_VECTORS);
    const int lines = typical * vectors <= SUM_REGISTERS ? typical : 3;
    const record *restrict r = shared;
    for (int64_t item = first; item < end; item++)
        if (visit == BLOCK_MULTIPLY_BACK || visit == BLOCK_PAIRS)
            sum_in_tiles(visit, r, s, lines, vectors, item);
        else
            visit_single(visit, r, s, item);
}

FN bool has_shape(block_shape s, int rows, int cols) { return s.rows == rows && s.cols == cols; }

/* Loops over blocks this small cost more than their arithmetic. So pixels by points and by cameras, and poses
 * in the plane and in space, have code of their own. */
FN void visit_by_shape(block_visit visit, const record *r, int64_t first, int64_t end) {
    const block_shape s = r->parameter.blocks.shape;
    if (has_shape(s, 2, 3))
        visit_items(visit, r, (block_shape){2, 3}, 3, first, end);
    else if (has_shape(s, 2, 6))
        visit_items(visit, r, (block_shape){2, 6}, 6, first, end);
    else if (has_shape(s, 2, 9))
        visit_items(visit, r, (block_shape){2, 9}, 9, first, end);
    else
        visit_items(visit, r, s, 8, first, end);
}

static void run_pairs(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const block_shape s = r->parameter.blocks.shape;
    const bool is_square = s.rows == s.right_rows && s.cols == s.right_cols;
    if (is_square && s.inner == 3 && has_shape(s, 2, 9))
        visit_items(BLOCK_PAIRS, r, (block_shape){2, 9, 2, 9, 3}, 9, first, end);
    else if (is_square && s.inner == 3 && has_shape(s, 2, 6))
        visit_items(BLOCK_PAIRS, r, (block_shape){2, 6, 2, 6, 3}, 6, first, end);
    else if (is_square && !s.inner && has_shape(s, 2, 3))
        visit_items(BLOCK_PAIRS, r, (block_shape){2, 3, 2, 3}, 3, first, end);
    else if (is_square && !s.inner && has_shape(s, 3, 3))
        visit_items(BLOCK_PAIRS, r, (block_shape){3, 3, 3, 3}, 3, first, end);
    else if (is_square && !s.inner && has_shape(s, 6, 6))
        visit_items(BLOCK_PAIRS, r, (block_shape){6, 6, 6, 6}, 6, first, end);
    else
        visit_items(BLOCK_PAIRS, r, s, 8, first, end);
}

FN void visit_diagonal(block_visit visit, const record *r, int64_t first, int64_t end) {
    if (r->parameter.blocks.shape.cols == 3)
        visit_items(visit, r, (block_shape){3, 3}, 3, first, end);
    else
        visit_items(visit, r, r->parameter.blocks.shape, 8, first, end);
}

static void run_blocks(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const block_shape s = r->parameter.blocks.shape;
    switch (r->parameter.blocks.visit) {
    case BLOCK_GATHER: visit_items(BLOCK_GATHER, r, s, 8, first, end); break;
    case BLOCK_HOLD: visit_items(BLOCK_HOLD, r, s, 8, first, end); break;
    case BLOCK_SCATTER: visit_items(BLOCK_SCATTER, r, s, 8, first, end); break;
    case BLOCK_MERGE: visit_items(BLOCK_MERGE, r, s, 8, first, end); break;
    case BLOCK_MULTIPLY: visit_by_shape(BLOCK_MULTIPLY, r, first, end); break;
    case BLOCK_MULTIPLY_BACK: visit_by_shape(BLOCK_MULTIPLY_BACK, r, first, end); break;
    case BLOCK_WHITEN: visit_by_shape(BLOCK_WHITEN, r, first, end); break;
    case BLOCK_INVERT: visit_diagonal(BLOCK_INVERT, r, first, end); break;
    default: visit_diagonal(BLOCK_DIVIDE, r, first, end);
    }
}

/* In nanoseconds, roughly. */
static double cost_of_item(const record *r) {
    const block_shape s = r->parameter.blocks.shape;
    const double terms = (double)r->operand[BLOCK_LIST].rows / (double)GREATER(r->count, 1);
    switch (r->parameter.blocks.visit) {
    case BLOCK_SCATTER: return 2;
    case BLOCK_MERGE: return 10;
    case BLOCK_MULTIPLY_BACK: return 3 + terms * (1 + 0.2 * s.rows * s.cols);
    case BLOCK_PAIRS: return (1 + terms) * (2 + 0.05 * s.rows * s.cols * s.right_cols);
    default: return 1 + 0.3 * s.rows * s.cols;
    }
}

/* ---- Sweeps ---- */

enum { LEAST_PART = 4096 };

static int64_t parts_of(const record *r) {
    return larger(1, smaller(r->count / LEAST_PART, MOST_SWEEP_PARTS));
}

/* Four sums, since each addition waits for the one before. */
FN double sweep_range(block_visit visit, const record *restrict r, const sweep_state *restrict k, int64_t i,
                      int64_t end) {
    double sums[4] = {0};
    for (; i + 4 <= end; i += 4) TILED for (int j = 0; j < 4; j++) sums[j] += sweep_entry(visit, r, k, i + j);
    for (; i < end; i++) sums[0] += sweep_entry(visit, r, k, i);
    return sums[0] + sums[1] + (sums[2] + sums[3]);
}

/* The thread that finishes the last part concludes. */
static void run_sweep(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const block_visit visit = (block_visit)r->parameter.blocks.visit;
    const int64_t parts = parts_of(r);
    sweep_state *k = state_of(r);
    double *partial = r->operand[SWEEP_PARTS].data, sum = 0;
    if (is_idle(visit, k)) return;
    for (int64_t part = first; part < end; part++) {
        const int64_t from = r->count * part / parts, to = r->count * (part + 1) / parts;
        partial[part] = visit == SWEEP_PRODUCT ? sweep_range(SWEEP_PRODUCT, r, k, from, to)
                                               : sweep_range(visit, r, k, from, to);
    }
    if (!has_conclusion(visit) ||
        __atomic_add_fetch(&k->parts_done, (unsigned)(end - first), __ATOMIC_ACQ_REL) < parts)
        return;
    for (int64_t part = 0; part < parts; part++) sum += partial[part];
    k->parts_done = 0;
    conclude_sweep(visit, r, k, sum);
}

job_planner PLANNER;

job PLANNER(const record *r) {
    const int visit = r->parameter.blocks.visit;
    if (visit >= SWEEP_PRODUCT)
        return (job){parts_of(r), 1, (double)r->count / (double)parts_of(r), 0, run_sweep};
    return (job){r->count, 1, cost_of_item(r), 0, visit == BLOCK_PAIRS ? run_pairs : run_blocks};
}
