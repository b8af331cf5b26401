/* The teams that the operation VARIANT takes for the layout of math/team/rows.h. */
#pragma once
#include "kernels/addressing.h"
#include "math/team/rows.h"

/* Measured: one warp is best while it can hold the matrix, and then 256 bytes a thread. The smallest vector
 * solves are mostly pivoting, which two rows a thread share. */
enum { ORDER = ROWS, ROW_BYTES = ORDER * (int)sizeof(scalar) };
enum { LINES = GREATER(ORDER / WARP, VARIANT == OP_SOLVE && SIDES == 1 && ROW_BYTES <= 64 ? 2 : 1) };
/* Cholesky's method holds little more than a triangle, and waits most for its chain of roots: it gains from
 * more threads. */
enum { IS_TRIANGLE = VARIANT == OP_CHOLESKY, WARP_SHARE = IS_TRIANGLE && LINES > 1 ? 256 : 512 };
enum { PARTS = LINES * ROW_BYTES <= WARP_SHARE ? 1 : LESSER(LINES * ROW_BYTES / 256, 8) };

#include "kernels/team/team_block.h"

enum { FOR_TRIANGLE = LINES > 1 && sizeof(scalar) == 4 ? 16 : 32 };
/* A short solve gains more from further warps than it loses by a few spills. */
enum { IS_SHORT_SOLVE = VARIANT == OP_SOLVE && SIDES == 1 && !IS_COMPLEX && ROW_BYTES <= 128 };
enum { FOR_SQUARE = VARIANT == OP_INVERSE && sizeof(scalar) == 16 ? 64 : IS_SHORT_SOLVE ? 32 : 44 };
enum { SPARE_REGISTERS = IS_TRIANGLE ? (int)FOR_TRIANGLE : (int)FOR_SQUARE };
enum { RESIDENT_BLOCKS = GREATER(1, 65536 / BLOCK / (LINES * ROW_BYTES / PARTS / 4 + SPARE_REGISTERS)) };
