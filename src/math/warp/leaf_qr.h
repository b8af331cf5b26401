/* Householder QR of a tall matrix that lies in the registers of some threads, for data scaled to about 1.
 *
 * The threads form a grid. Rows are dealt out in turn to the `down` neighbouring threads of a group, and
 * columns to the groups, so all keep working to the last step. What lies outside the matrix is zero. The
 * grids of one block take the same steps. */
#pragma once
#include "math/scalar/reflector.h"
#include "math/warp/among.h"
#include "math/warp/group_sum.h"

/* Only the entries that are used take registers. */
enum { LEAF_LINES = 5, LEAF_DEPTH = 16 };
typedef scalar leaf_share[LEAF_LINES][LEAF_DEPTH];

/* Its sizes must be constants once inlined, and the first two powers of two. */
typedef struct leaf {
    int down, groups;
    int lines, depth; /* a thread's columns, and its entries in each */
    scalar *vectors;  /* shared: the reflector of an even step, and that of an odd one */
    scalar *tau;      /* shared: for each column */
    scalar *slots;    /* shared: LEAF_SLOTS for each warp, where a group has several */
} leaf;

/* No two sums in a row have the same slots, so each needs one barrier. */
enum { EVEN_SLOTS = 0, OWN_SLOTS = 2, LEAF_SLOTS = 3 * LEAF_LINES };

/* SPAN, for a start that is a constant only once an outer loop is unrolled. With it, that loop may stay
 * rolled. */
#define FROM(i, first, end)                                                                                  \
    EACH(i, end)                                                                                             \
        if ((i) >= (first))

FN int leaf_group(leaf g) { return rank_among(g.down * g.groups) / g.down; }
FN int leaf_row(leaf g, int c) { return c * g.down + rank_among(g.down); }
FN int leaf_column(leaf g, int line) { return line * g.groups + leaf_group(g); }
FN void leaf_sync(leaf g) { sync_among(g.down * g.groups); }

FN scalar joined(bool by_maximum, scalar a, scalar b) {
    return by_maximum ? from_real(greater(re(a), re(b))) : add(a, b);
}

/* Makes the terms from `first` to `end` their sums, or real maxima, over the group. */
FN void join_in_group(leaf g, bool by_maximum, int first, int end, scalar *terms, int turn) {
    const int warps = g.down / WARP, own = rank_among(g.down * g.groups) / WARP;
    UNROLL for (int flip = 1; flip < LESSER(g.down, WARP); flip *= 2) FROM(l, first, end) terms[l] =
        joined(by_maximum, terms[l], scalar_across(terms[l], flip));
    if (warps <= 1) return;
    scalar *slots = g.slots + turn * LEAF_LINES;
    if (warp_lane() == 0)
        FROM(l, first, end) slots[own * LEAF_SLOTS + l] = terms[l];
    block_sync();
    slots += leaf_group(g) * warps * LEAF_SLOTS;
    FROM(l, first, end) {
        terms[l] = slots[l];
        SPAN(warp, 1, warps) terms[l] = joined(by_maximum, terms[l], slots[warp * LEAF_SLOTS + l]);
    }
}

/* While the steps are in this line, a thread's entries before the first are above the diagonal, and those
 * from the end on are below it. */
FN int first_entry(leaf g, int line) { return line * g.groups / g.down; }
FN int end_of_corner(leaf g, int line) { return ((line + 1) * g.groups - 1) / g.down + 1; }

FN bool is_below(leaf g, int line, int c, int k) { return c >= end_of_corner(g, line) || leaf_row(g, c) > k; }
FN bool is_diagonal(leaf g, int line, int c, int k) {
    return c < end_of_corner(g, line) && leaf_row(g, c) == k;
}

/* Column k becomes R's, with its reflector below the diagonal, as in LAPACK. */
FN void find_reflector(leaf g, int line, int k, scalar *column) {
    enum { HEAD, TAIL };
    const bool is_own = leaf_column(g, line) == k;
    if (g.down <= WARP && !warp_ballot(is_own)) return;
    scalar terms[2] = {negated(constant(0)), constant(0)}; /* adding -0 leaves the sign of a zero */
    real tails[2] = {0, 0};
    FROM(c, first_entry(g, line), g.depth) {
        if (is_diagonal(g, line, c, k)) terms[HEAD] = column[c];
        tails[c % 2] += is_below(g, line, c, k) ? tail_term(column[c]) : 0;
    }
    terms[TAIL] = from_real(tails[0] + tails[1]);
    join_in_group(g, false, HEAD, TAIL + 1, terms, OWN_SLOTS);
    const reflector h = make_reflector(terms[HEAD], re(terms[TAIL]));
    if (!is_own) return;
    FROM(c, first_entry(g, line), g.depth)
        column[c] = is_below(g, line, c, k)      ? mul(column[c], h.gain)
                    : is_diagonal(g, line, c, k) ? from_real(h.beta)
                                                 : column[c];
    if (rank_among(g.down) == 0) g.tau[k] = h.tau;
}

/* Gives every group reflector k, with its zeros and its one. */
FN void spread_reflector(leaf g, int line, int k, const scalar *column, scalar *v) {
    scalar *shared = g.vectors + k % 2 * g.down * g.depth;
    FROM(c, first_entry(g, line), g.depth)
        v[c] = is_below(g, line, c, k) ? column[c] : constant(is_diagonal(g, line, c, k) ? 1 : 0);
    if (g.groups > 1 && leaf_column(g, line) == k)
        FROM(c, first_entry(g, line), g.depth) shared[leaf_row(g, c)] = v[c];
    leaf_sync(g);
    if (g.groups > 1)
        FROM(c, first_entry(g, line), g.depth) v[c] = shared[leaf_row(g, c)];
}

/* The columns before k are left alone, and with them any NaN in the later ones. */
FN void reflect_later_lines(leaf g, int line, int k, const scalar *v, scalar tau, leaf_share a) {
    const int first = g.groups > 1 ? line : line + 1;
    scalar along[LEAF_LINES];
    FROM(l, first, g.lines) along[l] = constant(0);
    FROM(c, first_entry(g, line), g.depth)
        FROM(l, first, g.lines) along[l] = add_product(along[l], conjugate(v[c]), a[l][c]);
    join_in_group(g, false, first, g.lines, along, EVEN_SLOTS + k % 2);
    FROM(l, first, g.lines) {
        if (l == line && leaf_column(g, l) <= k) continue;
        const scalar weight = mul(tau, along[l]);
        FROM(c, first_entry(g, line), g.depth) a[l][c] = sub_product(a[l][c], v[c], weight);
    }
}

/* Of the first n columns. Any others become Q^H times what they were. */
FN void triangularize_leaf(leaf g, int n, leaf_share a) {
    EACH(line, g.lines) {
        ROLLED for (int k = line * g.groups; k < LESSER((line + 1) * g.groups, n); k++) {
            scalar v[LEAF_DEPTH];
            find_reflector(g, line, k, a[line]);
            spread_reflector(g, line, k, a[line], v);
            reflect_later_lines(g, line, k, v, conjugate(g.tau[k]), a);
        }
    }
    leaf_sync(g);
}

/* Turns the reflectors into as many columns of Q. */
FN void form_leaf_columns(leaf g, int n, leaf_share a) {
    DOWN(line, g.lines - 1, 0)
        ROLLED for (int k = LESSER((line + 1) * g.groups, n) - 1; k >= line * g.groups; k--) {
            scalar v[LEAF_DEPTH];
            spread_reflector(g, line, k, a[line], v);
            const scalar tau = g.tau[k];
            reflect_later_lines(g, line, k, v, tau, a);
            if (leaf_column(g, line) != k) continue;
            EACH(c, g.depth)
                a[line][c] = c < first_entry(g, line)
                                 ? constant(0)
                                 : sub_product(constant(is_diagonal(g, line, c, k) ? 1 : 0), tau, v[c]);
        }
}
