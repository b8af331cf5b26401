/* What the host and the kernels agree on for float32 products on the tensor cores.
 *
 * An entry is scaled by a power of two, and split into two halves: x = high + low, to 2^-23 of x. A block of
 * four warps takes a tile of ROWS x COLS, by slabs of SLAB_DEPTH terms of the sums.
 *
 * A matrix may be kept split. It is then padded with zeros to whole squares of 8 x 8, which lie row by row,
 * each with its 64 high halves before its low ones. That takes the room of the padded matrix by rows, whose
 * strides its stack has. */
#pragma once

enum { SPLIT_LEFT, SPLIT_RIGHT, SPLIT_PRODUCT, SPLIT_ADDEND };

/* VARIANT: which inputs' memory runs across the sums, and not along them. */
enum { SPLIT_LEFT_ACROSS = 1, SPLIT_RIGHT_ACROSS = 2 };

enum { SQUARE = 8, SLAB_DEPTH = 32 };
enum { SLABS_IN_FLIGHT = 4 }; /* in kept_product.h */
