/* What both back ends need to know about a record of OP_MATMUL. */
#pragma once
#include "core/record.h"

#include <stdbool.h>

/* How BLAS, which is column-major, sees a matrix. */
typedef struct blas_view {
    bool transposed;
    int lead;
} blas_view;

/* Whether a stack's members can go to BLAS as they are: they need a unit stride, and a leading dimension of
 * at least the other extent. Otherwise they must be packed. */
bool goes_to_blas(const stack *s, blas_view *out);

/* Whether BLAS can run the product at all: extents fit an int, and packing would expand no broadcast. */
bool suits_blas(const record *r);

/* c = a b */
bool is_plain_product(const record *r);

/* Of square matrices that lie row by row. */
bool is_dense_square_product(const record *r);

/* Both, real, at order 3 or 4, on one batch axis. */
bool is_tiny_product(const record *r);

/* A row times a column. */
static inline bool is_dot_product(const record *r) {
    return r->operand[0].rows == 1 && r->operand[1].cols == 1;
}

stack transposed_stack(stack s);

/* c^T = b^T a^T */
record transposed_product(const record *r);

/* The same product, transposed if that makes its result column-major. */
record product_for_blas(const record *r);

/* The columns of these two operands become a last batch axis, for which there must be room. The others are
 * the same all along it. */
void make_columns_members(record *r, int first, int second);
