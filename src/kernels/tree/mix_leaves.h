/* On the way down a tree of QRs (see tree.h), a leaf's rows of Q are its own Q times its rows of its
 * parent's. That of the head is the identity. The items are tiles, so many to each leaf, of COLS x MIX_LINES
 * columns. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/no_block_memory.h"
#include "kernels/tree/tree.h"
#include "math/warp/simt.h"

enum {
    BLOCK = LEAF_BLOCK,
    BLOCK_ITEMS = 1,
    RESIDENT_BLOCKS = sizeof(scalar) > 4 ? 1 : 2,
    APART = BLOCK / COLS
};

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const index64 leaves = r->launch.tree.leaves, line = block / r->launch.tree.tiles, member = line / leaves,
                  number = line - member * leaves, top = top_of_leaf(r, number);
    const strided own = strided_member(r, MIX_OWN, member), parent = strided_member(r, MIX_PARENT, member),
                  result = strided_member(r, MIX_RESULT, member);
    const int n = (int)own.cols, rows = (int)(top_of_leaf(r, number + 1) - top), left = thread_index() % COLS;
    const int first = (int)(block - line * r->launch.tree.tiles) * APART * MIX_DEPTH + thread_index() / COLS;
    if (first >= rows) return;

    scalar sums[MIX_DEPTH][MIX_LINES];
    EACH(c, MIX_DEPTH)
        EACH(l, MIX_LINES) sums[c][l] = constant(0);
    const scalar *column = element(own, top + first, 0), *row = element(parent, number * n, left);
    UNROLL_BY(2) for (int k = 0; k < n; k++, column += own.col_stride, row += parent.row_stride) {
        scalar x[MIX_DEPTH], y[MIX_LINES];
        EACH(c, MIX_DEPTH) {
            const int i = first + c * APART;
            x[c] = number > 0 && i < rows ? column[c * APART] : constant(i == k ? 1 : 0);
        }
        EACH(l, MIX_LINES) y[l] = left + l * COLS < n ? row[l * COLS * parent.col_stride] : constant(0);
        EACH(c, MIX_DEPTH)
            EACH(l, MIX_LINES) sums[c][l] = add_product(sums[c][l], x[c], y[l]);
    }
    EACH(c, MIX_DEPTH)
        EACH(l, MIX_LINES)
            if (first + c * APART < rows && left + l * COLS < n)
                *element(result, top + first + c * APART, left + l * COLS) = sums[c][l];
}
