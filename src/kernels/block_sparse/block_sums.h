/* The visits that sum a run of blocks. A `real` is a vector on the CPU and one number on a GPU, and the sizes
 * are constants wherever these are inlined for one shape. */
#pragma once
#include "kernels/block_sparse/block_work.h"
#include "math/scalar/real.h"

#ifdef LANE_BYTES
#define TILED _Pragma("GCC unroll 9")
FN void fetch_ahead(const void *address) { __builtin_prefetch(address); }
#else
#define TILED UNROLL
FN void fetch_ahead(const void *address) { (void)address; }
#endif

enum { WIDTH = sizeof(real) / NUMBER_BYTES, TERMS_AHEAD = 16, CACHE_LINE = 64 };

FN number *array_of(const record *r, int operand) { return (number *)r->operand[operand].data; }

FN real load_across(const number *from) {
#ifdef LANE_BYTES
    real loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
#else
    return *from;
#endif
}

FN void fetch_block(const number *block, int size) {
    for (int at = 0; at < size; at += CACHE_LINE / NUMBER_BYTES) fetch_ahead(block + at);
    fetch_ahead(block + size - 1);
}

/* Where a run's sum goes, and what is added to it there. */
typedef struct run_target {
    number *out;
    const number *base;
} run_target;

FN run_target target_of(const record *r, term_run run, int size) {
    const index64 at = (index64)(run.target < 0 ? ~run.target : run.target) * size;
    const number *base = run.target < 0 ? 0 : array_of(r, BLOCK_BASE);
    const run_target target = {array_of(r, run.target < 0 ? BLOCK_PARTIAL : BLOCK_OUT) + at,
                               base ? base + at : base};
    return target;
}

FN void store_sum(run_target target, int at, number sum) {
    target.out[at] = target.base ? target.base[at] + sum : sum;
}

/* Where the real for a row's columns from `column` on is loaded. One that would overhang is moved back, if
 * the row is wide enough, since what lies beyond may be a miss of the cache. */
FN int load_column(int column, int cols) { return GREATER(0, LESSER(column, cols - WIDTH)); }

FN void store_across(run_target target, int row, int column, int cols, real sums) {
    number each[WIDTH];
    memcpy(each, &sums, sizeof sums);
    for (int c = column; c < LESSER(column + WIDTH, cols); c++)
        store_sum(target, row * cols + c, each[c - load_column(column, cols)]);
}

FN term_run run_at(const record *r, index64 item) {
    return ((const term_run *)r->operand[BLOCK_RUNS].data)[item];
}

FN void merge_partial_sums(const record *r, int size, index64 item) {
    const term_run run = run_at(r, item / size);
    const number *partial = array_of(r, BLOCK_PARTIAL) + (index64)run.first * size + item % size;
    double sum = 0;
    for (index64 k = 0; k < run.count; k++) sum += partial[k * size];
    store_sum(target_of(r, run, size), (int)(item % size), (number)sum);
}

/* A part of a target that is summed in registers: `lines` rows from `line`, and `vectors` reals from
 * `column`. It may overhang the target. */
typedef struct sum_tile {
    int line, lines, column, vectors;
} sum_tile;

/* `sums` has room for the tile, which has one line. */
FN void multiply_back(const record *r, block_shape s, term_run run, sum_tile t, real *sums) {
    const block_term *terms = (const block_term *)r->operand[BLOCK_LIST].data + run.first;
    const number *values = array_of(r, BLOCK_LEFT), *input = array_of(r, BLOCK_INPUT);
    const int size = s.rows * s.cols;
    TILED for (int v = 0; v < t.vectors; v++) sums[v] = splat(0);
    for (int n = 0; n < run.count; n++) {
        const block_term term = terms[n], later = terms[LESSER(n + TERMS_AHEAD, run.count - 1)];
        const number *block = values + (index64)term.block * size;
        if (run.count > TERMS_AHEAD) fetch_block(values + (index64)later.block * size, size);
        if (run.count > TERMS_AHEAD && input) fetch_ahead(input + later.row);
        for (int k = 0; k < s.rows; k++) TILED for (int v = 0; v < t.vectors; v++) {
                const real row = load_across(block + k * s.cols + load_column(t.column + v * WIDTH, s.cols));
                sums[v] += row * (input ? splat(input[term.row + k]) : row);
            }
    }
    const run_target target = target_of(r, run, s.cols);
    TILED for (int v = 0; v < t.vectors; v++)
        store_across(target, 0, t.column + v * WIDTH, s.cols, sums[v] * (number)r->parameter.blocks.factor);
}

/* Row k of (I - Q Q') right, in the tile's columns. Q has `inner` columns, and may have none. */
FN void project_row(block_shape s, sum_tile t, const number *q, int left_row, int right_row, int k,
                    const number *right, real *row) {
    TILED for (int v = 0; v < t.vectors; v++) row[v] = splat(0);
    for (int l = s.inner ? 0 : k; l < (s.inner ? s.right_rows : k + 1); l++) {
        number weight = l == k && left_row == right_row ? 1 : 0;
        for (int e = 0; e < s.inner; e++)
            weight -= q[((index64)left_row + k) * s.inner + e] * q[((index64)right_row + l) * s.inner + e];
        TILED for (int v = 0; v < t.vectors; v++) row[v] +=
            weight * load_across(right + l * s.right_cols + load_column(t.column + v * WIDTH, s.right_cols));
    }
}

/* `sums` has room for the tile, and one more line. */
FN void add_pairs(const record *r, block_shape s, term_run run, sum_tile t, real *sums) {
    const index64 each = r->operand[BLOCK_LIST].cols;
    const block_term *terms = (const block_term *)r->operand[BLOCK_LIST].data + run.first * each;
    const number *lefts = array_of(r, BLOCK_LEFT), *rights = array_of(r, BLOCK_RIGHT);
    const number *q = array_of(r, BLOCK_INPUT);
    const int left_size = s.rows * s.cols, right_size = s.right_rows * s.right_cols;
    real *row = sums + t.lines * t.vectors;
    TILED for (int a = 0; a < t.lines; a++) TILED for (int v = 0; v < t.vectors; v++)
        sums[a * t.vectors + v] = splat(0);
    for (int n = 0; n < run.count; n++) {
        const block_term i = terms[n * each], j = terms[n * each + each - 1];
        const block_term later = terms[LESSER(n + TERMS_AHEAD, run.count - 1) * each + each - 1];
        const number *left = lefts + (index64)i.block * left_size + t.line;
        fetch_block(rights + (index64)later.block * right_size, right_size);
        if (s.inner) fetch_block(q + (index64)later.row * s.inner, s.right_rows * s.inner);
        for (int k = 0; k < s.rows; k++) {
            project_row(s, t, q, i.row, j.row, k, rights + (index64)j.block * right_size, row);
            TILED for (int a = 0; a < t.lines; a++) TILED for (int v = 0; v < t.vectors; v++)
                sums[a * t.vectors + v] += left[k * s.cols + a] * row[v];
        }
    }
    const run_target target = target_of(r, run, s.cols * s.right_cols);
    TILED for (int a = 0; a < t.lines; a++) TILED for (int v = 0; v < t.vectors; v++) {
        if (t.line + a < s.cols)
            store_across(target, t.line + a, t.column + v * WIDTH, s.right_cols, sums[a * t.vectors + v]);
    }
}
