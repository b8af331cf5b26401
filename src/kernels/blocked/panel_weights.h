/* The product of a panel of reflectors, the columns of Y, is I - Y W with W = T Y^H. The inverse of T is the
 * strict upper triangle of Y^H Y with 1 / tau on the diagonal, so W follows from Y^H by back substitution, in
 * place. The items are squares of W, and a few threads deal out the entries of each column. */
#pragma once
#include "kernels/blocked/condensed.h"
#include "kernels/blocked/passing_over.h"
#include "kernels/member_matrix.h"
#include "math/warp/among.h"
#include "math/warp/group_sum.h"

enum { PARTS = 4, OWN = PANEL / PARTS, BLOCK = PANEL * PARTS, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 2 };

typedef struct block_memory {
    scalar gram[PANEL * PANEL], tau[PANEL];
} block_memory;

FN void substitute_back(scalar *w, const block_memory *m) {
    const int part = rank_among(PARTS);
    DOWN(k, OWN - 1, 0) ROLLED for (int owner = PARTS - 1; owner >= 0; owner--) {
            const int i = k * PARTS + owner, lane = warp_lane() - part + owner;
            const scalar found = mul(m->tau[i], scalar_from(w[k], lane)),
                         *column = m->gram + i * PANEL + part;
            if (part <= owner) w[k] = part == owner ? found : sub_product(w[k], column[k * PARTS], found);
            EACH(above, k) w[above] = sub_product(w[above], column[above * PARTS], found);
        }
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const int length = (int)r->operand[PANEL_CONJUGATES].rows, squares = (length + PANEL - 1) / PANEL;
    const int panels = (int)r->operand[PANEL_CONJUGATES].cols / PANEL;
    const index64 panel = block / squares, member = panel / panels;
    const int first = (int)(panel % panels) * PANEL, left = (int)(block % squares) * PANEL;
    if (left < first || is_passed_over(r, member)) return;

    const scalar *gram = (const scalar *)r->operand[PANEL_GRAM].data + panel * PANEL * PANEL;
    EACH(k, OWN) m->gram[k * BLOCK + thread_index()] = gram[k * BLOCK + thread_index()];
    AMONG(BLOCK, i, 0, PANEL)
        m->tau[i] = first + i < r->launch.reflectors ? *entry_of(r, PANEL_NOTES, member, first + i, NOTE_TAU)
                                                     : constant(0);
    const int position = left + thread_index() / PARTS;
    const index64 apart = (index64)PARTS * length;
    scalar *own =
        entry_of(r, PANEL_CONJUGATES, member, LESSER(position, length - 1), first + rank_among(PARTS));
    scalar w[OWN];
    EACH(k, OWN) w[k] = own[k * apart];
    block_sync();
    substitute_back(w, m);
    if (position < length)
        EACH(k, OWN) own[k * apart] = w[k];
}
