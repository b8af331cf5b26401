/* float32 products inside a factorisation, on the tensor cores and as accurate as plain ones. The price is a
 * bound on the entries of each factor, which must be known beforehand: what is 2^-40 of it counts as zero.
 *
 * `members` gives the batch, and perhaps the sizes of kernels/blocked/passing_over.h. */
#pragma once
#include "cuda/runtime/launches.h"

typedef struct bounded {
    stack matrix;
    double bound; /* of its entries. Twice that may overflow. */
} bounded;

bool has_split_products(const gpu *g, reams_dtype dtype);

/* ---- Of plain matrices, each packed by rows or by columns ---- */

/* Whether so many products of that shape keep the card busy. If not, cuBLAS is faster, as it also shares out
 * each sum. */
bool fills_card(const gpu *g, int64_t count, const stack *product);

/* c = a b, or c -= a b. */
void list_split_product(launch_list *l, const record *members, bounded a, bounded b, stack c, bool subtracts);

/* ---- Of matrices that are kept split (kernels/split/split.h), which is faster ---- */

/* What the entries of such a matrix have been multiplied by. */
double split_scale(double bound);

/* product = factor left right + addend + shift I. Only the factors may be transposed. The addend, if it has
 * data, has the product's bound. */
typedef struct kept_product {
    bounded product;
    double factor;
    bounded left, right;
    stack addend;
    double shift;
    bool is_symmetric; /* so one triangle is worked out, and mirrored */
} kept_product;

void list_kept_product(launch_list *l, const record *members, const kept_product *p);
