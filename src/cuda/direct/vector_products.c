#include "cuda/direct/vector_products.h"

#include "core/work/product.h"
#include "cuda/direct/product_sizes.h"
#include "kernels/variants.h"

#include <stdlib.h>

/* ---- A result for each group of threads ---- */

/* A whole block shares a row that is this long. */
enum { LONG_ROW = 4096, ROW_BLOCK = 256, IN_FLIGHT = 8 };

/* A thread needs a dozen terms or two to pay for finding its row. */
static int sharing_for(int64_t depth, int64_t rows) {
    enum { FEW_ROWS = 2048, SHORT_ROW = 40 };
    if (depth >= (rows < FEW_ROWS ? LONG_ROW / 4 : LONG_ROW)) return ROW_BLOCK;
    return within_warp(divide_up(depth, depth > SHORT_ROW ? 24 : 12), 1);
}

/* Too few rows to fill the card are shared by several blocks each. */
static int64_t parts_for(int64_t depth, int64_t rows) {
    enum { FULL_CARD = 1024 };
    return depth <= 2 * LONG_ROW ? 1 : smaller(divide_up(depth, LONG_ROW), larger(FULL_CARD / rows, 1));
}

static int variant_of_rows(const record *r) {
    return ROWS_CONJUGATE * r->parameter.product.conjugates + ROWS_PAIRED * (r->operand[RIGHT].cols > 1);
}

static void add_rows(launch_list *l, record *r, int sharing) {
    const int64_t depth = r->operand[LEFT].cols, rows = results_of(r);
    const int64_t parts = r->launch.parts = sharing == ROW_BLOCK ? parts_for(depth, rows) : 1;
    const int in_flight = depth <= IN_FLIGHT / 2 || r->dtype == REAMS_COMPLEX128 ? IN_FLIGHT / 2 : IN_FLIGHT;
    const int variant = variant_of_rows(r) + ROWS_IN_PARTS * (parts > 1);
    (parts > 1 ? add_tallied_kernel : add_kernel)(
        l, &(kernel_choice){"matmul_rows", r->dtype, in_flight, sharing, .variant = variant}, r,
        rows * parts);
}

static bool has_sums_along_memory(const record *r) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT];
    if (b->cols > 1) return llabs(b->row_stride) <= llabs(b->col_stride);
    return a->rows == 1 || llabs(a->col_stride) <= llabs(a->row_stride);
}

/* Threads that lie across the sums share one only as far as they are too few to fill the card. */
static int sharing_across(int64_t depth, int64_t results) {
    enum { FULL_CARD = 1 << 16 };
    const int most = sharing_for(depth, results);
    return most == ROW_BLOCK ? most : (int)smaller(most, within_warp(divide_up(FULL_CARD, results), 1));
}

static void multiply_rows(launch_list *l, const record *given) {
    record r = given->operand[PRODUCT].cols == 1 ? *given : transposed_product(given);
    add_rows(
        l, &r,
        (has_sums_along_memory(given) ? sharing_for : sharing_across)(r.operand[LEFT].cols, results_of(&r)));
}

/* Neighbouring groups take neighbouring results, and the other axis of the product joins the batch. */
void multiply_by_results(launch_list *l, const record *given) {
    record r = runs_down(&given->operand[PRODUCT]) ? *given : transposed_product(given);
    make_columns_members(&r, RIGHT, PRODUCT);
    add_rows(l, &r, sharing_across(r.operand[LEFT].cols, results_of(&r)));
}

/* ---- Sums of columns ---- */

/* Few results side by side make many layers, which need longer sums to pay for their joining. */
static bool fills_layers(const record *r) {
    return r->operand[LEFT].cols >= (wide_side(r) > THIN ? DEEP / 4 : 2 * DEEP);
}

static void add_columns(launch_list *l, const record *given) {
    enum { BLOCK = 256, FULL_CARD = 4 * MULTIPROCESSORS, THREAD_BYTES = 64, LAYER_BYTES = 512 };
    record r = given->operand[PRODUCT].cols == 1 ? *given : transposed_product(given);
    const int size = (int)reams_dtype_size(r.dtype), in_flight = THREAD_BYTES / size;
    const int side_by_side = bucket(smaller(wide_side(&r), LAYER_BYTES / size), 4);
    const int64_t bundles = r.count * divide_up(wide_side(&r), side_by_side);
    const int64_t rounds = divide_up(r.operand[LEFT].cols, BLOCK / side_by_side * in_flight);
    r.launch.parts = larger(smaller(FULL_CARD / bundles, rounds), 1);
    const kernel_choice choice = {"matmul_columns", r.dtype, in_flight, side_by_side,
                                  .variant = variant_of_rows(&r)};
    (r.launch.parts > 1 ? add_tallied_kernel : add_kernel)(l, &choice, &r, bundles * r.launch.parts);
}

/* ---- Dot products across memory ---- */

/* Whether threads should lie along this batch axis: in both operands the members lie closer than their terms,
 * or in one if the sums are long. A very few with short sums share their loads in the cache anyway. */
static bool leads_across(const record *r, int axis) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT];
    const int64_t left = llabs(a->batch_stride[axis]), right = llabs(b->batch_stride[axis]);
    const int closer = (left < llabs(a->col_stride)) + (right < llabs(b->row_stride));
    const bool is_long = a->cols >= LONG_ROW;
    if (closer == 2) return (left || right) && r->batch[axis] > (is_long ? 1 : THIN / 2);
    return closer == 1 && left && right && is_long && r->batch[axis] > THIN;
}

/* The last such axis, or -1. */
static int axis_across(const record *r) {
    int axis = r->batch_dims - 1;
    while (axis >= 0 && !leads_across(r, axis)) axis--;
    return axis;
}

/* That axis becomes the rows of a matrix, each with a vector of its own. */
static record paired_rows(const record *given, int axis) {
    record r = *given;
    stack *a = &r.operand[LEFT], *b = &r.operand[RIGHT], *c = &r.operand[PRODUCT];
    a->rows = b->cols = c->rows = r.batch[axis];
    a->row_stride = a->batch_stride[axis], b->col_stride = b->batch_stride[axis];
    c->row_stride = c->batch_stride[axis];
    r.count /= r.batch[axis], r.batch[axis] = 1;
    return r;
}

static void multiply_pairs(launch_list *l, const record *given) {
    record r = paired_rows(given, axis_across(given));
    if (fills_layers(&r))
        add_columns(l, &r);
    else
        add_rows(l, &r, sharing_across(r.operand[LEFT].cols, results_of(&r)));
}

/* ---- Choosing ---- */

/* Sums across memory, while the host's time counts; or very long ones, which cuBLAS shares out for only one
 * member; or few side by side, at which it is slow. */
static bool suits_columns(const record *r) {
    const bool is_deep = r->operand[LEFT].cols >= 16 * DEEP;
    if (has_sums_along_memory(r)) return false;
    if (wide_side(r) <= THIN) return fills_layers(r);
    return (is_deep && r->count > 1) || bytes_of_terms(r) <= 7 * LITTLE;
}

/* Sums along memory, or of many members, are about as quick by rows as in cuBLAS, which will do while the
 * host's time counts. */
static int64_t most_bytes_by_rows(const record *r) {
    enum { MANY = 4096 };
    if (has_sums_along_memory(r) || r->count >= MANY) return 7 * LITTLE;
    return r->operand[LEFT].cols >= DEEP / 2 && suits_columns(r) ? LITTLE / 4 : LITTLE;
}

/* cuBLAS is slow at dot products, and could not conjugate one. It is also slow at short sums, and at many
 * small members, and shares out a very long sum for only one member. At a few results side by side it is slow
 * too, except in complex128. */
static bool suits_rows(const record *r) {
    const int64_t depth = r->operand[LEFT].cols, rows = wide_side(r);
    const bool has_unit_steps =
        llabs(r->operand[LEFT].col_stride) == 1 && llabs(r->operand[RIGHT].row_stride) == 1;
    if (r->parameter.product.conjugates || (rows == 1 && has_unit_steps)) return true;
    if (depth <= 12 || bytes_of_terms(r) <= (double)most_bytes_by_rows(r)) return true;
    if (rows <= THIN && !has_sums_along_memory(r))
        return !fills_layers(r) && (r->dtype != REAMS_COMPLEX128 || rows <= THIN / 2 || depth < DEEP / 8);
    if (depth >= DEEP)
        return has_sums_along_memory(r) && (rows <= THIN || (r->count > 1 && depth >= 16 * DEEP));
    const bool is_short = depth <= (r->dtype == REAMS_COMPLEX128 ? 16 : 32);
    return r->count >= 1024 && (is_short || rows <= THIN / 2);
}

lister *vector_kernel(const record *r) {
    if (is_dot_product(r) && axis_across(r) >= 0) return multiply_pairs;
    return suits_rows(r) ? multiply_rows : suits_columns(r) ? add_columns : NULL;
}

void multiply_vectors(launch_list *l, const record *r) {
    (has_sums_along_memory(r) ? multiply_rows : add_columns)(l, r);
}
