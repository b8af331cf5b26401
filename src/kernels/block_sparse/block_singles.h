/* The visits that each work on one block. */
#pragma once
#include "kernels/block_sparse/block_sums.h"

FN block_site site_at(const record *r, index64 item) {
    return ((const block_site *)r->operand[BLOCK_LIST].data)[item];
}

/* Its list has plain row numbers. */
FN void gather_row(const record *r, int cols, index64 item) {
    const stack *out = &r->operand[BLOCK_OUT];
    const number *from =
        array_of(r, BLOCK_LEFT) + (index64)((const int *)r->operand[BLOCK_LIST].data)[item] * cols;
    for (int c = 0; c < cols; c++)
        array_of(r, BLOCK_OUT)[item * out->row_stride + c * out->col_stride] = from[c];
}

FN void hold_columns(const record *r, block_shape s, index64 item) {
    const number *held = array_of(r, BLOCK_INPUT) + (index64)site_at(r, item).column * s.cols;
    number *block = array_of(r, BLOCK_OUT) + item * s.rows * s.cols;
    for (int c = 0; c < s.cols; c++)
        for (int k = 0; held[c] != 0 && k < s.rows; k++) block[k * s.cols + c] = 0;
}

/* Here a site's row is a block's number too. */
FN void scatter_element(const record *r, block_shape s, index64 item) {
    const int size = s.rows * s.cols, at = (int)(item % size);
    const block_site site = site_at(r, item / size);
    const index64 row = (index64)site.row * s.rows + at / s.cols,
                  col = (index64)site.column * s.cols + at % s.cols;
    array_of(r, BLOCK_OUT)[row * r->operand[BLOCK_OUT].row_stride + col] += array_of(r, BLOCK_LEFT)[item];
}

FN number dot_of(const number *a, const number *b, int count) {
    number sum = 0;
    for (int k = 0; k < count; k++) sum += a[k] * b[k];
    return sum;
}

FN void multiply_block(const record *r, block_shape s, index64 item) {
    const block_site site = site_at(r, item);
    const number *block = array_of(r, BLOCK_LEFT) + item * s.rows * s.cols;
    const number *x = array_of(r, BLOCK_INPUT) + (index64)site.column * s.cols;
    const run_target target = {array_of(r, BLOCK_OUT), array_of(r, BLOCK_BASE)};
    const number factor = (number)r->parameter.blocks.factor;
    for (int k = 0; k < s.rows; k++)
        store_sum(target, site.row + k, factor * dot_of(block + k * s.cols, x, s.cols));
}

/* A true pivot is no less than the damping, and one below the rounding of its diagonal entry is noise.
 * Raising those keeps one nearly singular block from failing the whole step. The diagonal holds 1 / L
 * throughout. */
FN void invert_block(const record *r, int n, index64 item) {
    number *a = array_of(r, BLOCK_OUT) + item * n * n;
    const number *damping = array_of(r, BLOCK_INPUT) + item * n;
    for (int i = 0; i < n; i++) {
        number *row = a + i * n;
        for (int j = 0; j < i; j++) row[j] = (row[j] - dot_of(row, a + j * n, j)) * a[j * n + j];
        const double pivot = row[i] + damping[i] - dot_of(row, row, i);
        const double least = damping[i] + 4 * EPS * fabs((double)row[i]);
        row[i] = (number)(1 / sqrt(pivot < least ? least : pivot));
    }
    for (int i = 1; i < n; i++)
        for (int j = 0; j < i; j++) {
            number sum = 0;
            for (int k = j; k < i; k++) sum += a[i * n + k] * a[k * n + j];
            a[i * n + j] = -sum * a[i * n + i];
        }
}

/* The order of each pass lets it work in place. */
FN void divide_by_block(const record *r, int n, index64 item) {
    const number *inverse = array_of(r, BLOCK_LEFT) + item * n * n, *x = array_of(r, BLOCK_INPUT) + item * n;
    number *out = array_of(r, BLOCK_OUT) + item * n;
    for (int i = n - 1; i >= 0; i--) out[i] = dot_of(inverse + i * n, x, i + 1);
    for (int j = 0; j < n; j++) {
        number sum = 0;
        for (int i = j; i < n; i++) sum += inverse[i * n + j] * out[i];
        out[j] = sum;
    }
}

FN void whiten_block(const record *r, block_shape s, index64 item) {
    const block_site site = site_at(r, item);
    const number *block = array_of(r, BLOCK_LEFT) + item * s.rows * s.cols;
    const number *inverse = array_of(r, BLOCK_RIGHT) + (index64)site.column * s.cols * s.cols;
    number *out = array_of(r, BLOCK_OUT) + (index64)site.row * s.cols;
    for (int k = 0; k < s.rows; k++)
        for (int i = 0; i < s.cols; i++)
            out[k * s.cols + i] = dot_of(block + k * s.cols, inverse + i * s.cols, i + 1);
}

/* Any visit but a sweep and the two that sum in tiles. */
FN void visit_single(block_visit visit, const record *r, block_shape s, index64 item) {
    switch (visit) {
    case BLOCK_GATHER: gather_row(r, s.cols, item); break;
    case BLOCK_HOLD: hold_columns(r, s, item); break;
    case BLOCK_SCATTER: scatter_element(r, s, item); break;
    case BLOCK_MERGE: merge_partial_sums(r, s.cols, item); break;
    case BLOCK_MULTIPLY: multiply_block(r, s, item); break;
    case BLOCK_INVERT: invert_block(r, s.cols, item); break;
    case BLOCK_DIVIDE: divide_by_block(r, s.cols, item); break;
    case BLOCK_WHITEN: whiten_block(r, s, item); break;
    default: break;
    }
}
