/* The operands of OP_FIT_COLUMNS. A = Q R, and the vectors are the U and V^H of R side by side. A wide matrix
 * has no Q or R, but its own vectors. */
#pragma once

enum { COLUMNS_B, COLUMNS_Q, COLUMNS_R, COLUMNS_VECTORS, COLUMNS_DIVISORS, COLUMNS_X, COLUMNS_RESIDUALS };
