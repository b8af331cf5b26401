/* Divide and conquer joins the solutions of two neighbouring blocks of lines, of a tridiagonal matrix or of a
 * bidiagonal one, whose secular equation is squared. This is one line's part in that, to be called in this
 * order with a barrier after each of the first three:
 *
 *   pose_merge       its pole in the secular equation
 *   find_root        its root
 *   weigh_line       its share in every new vector, from exact_z
 *   settle_merge     its new value
 *   mix_entry        each entry of its new vector in the old vectors, not yet normalised */
#pragma once
#include "math/team/bidiagonal_merge.h"
#include "math/team/tridiagonal_merge.h"

/* What each line publishes to the others. */
typedef struct merge_board {
    secular kind;
    pole *poles;
    found_root *roots;
    void *terms; /* tridiagonal_term or bidiagonal_term */
} merge_board;

#define TERM_BYTES(is_squared) ((int)((is_squared) ? sizeof(bidiagonal_term) : sizeof(tridiagonal_term)))

/* How many vectors a line has. The last is the one that `solution` follows. */
FN int vector_sides(secular kind) { return kind.is_squared ? 2 : 1; }

FN pole pose_merge(secular kind, merge_site at, joint between, const solution *found, merge *how) {
    return kind.is_squared ? pose_bidiagonal(kind, at, between, found, how)
                           : pose_tridiagonal(at, between, found, how);
}

/* The line whose exact |z| this one needs. */
FN int weighed_by(secular kind, merge_site at) { return kind.is_squared && is_null(at) ? at.hinge : at.line; }

FN void weigh_line(const merge_board *board, merge_site at, const merge *how, const solution *found,
                   real size) {
    if (board->kind.is_squared)
        ((bidiagonal_term *)board->terms)[at.line] = weigh_bidiagonal(board->kind, at, how, found, size);
    else
        ((tridiagonal_term *)board->terms)[at.line] = weigh_tridiagonal(at, how, found, size);
}

FN void settle_merge(secular kind, merge_site at, merge *how, solution *found) {
    if (kind.is_squared)
        settle_bidiagonal(at, how, found);
    else
        settle_tridiagonal(how, found);
}

/* Whether the line's new vector is a unit vector as it is mixed. */
FN bool keeps_length(secular kind, merge_site at, int side, const merge *how) {
    return kind.is_squared ? keeps_singular_vector(at, side, how) : !how->live;
}

FN real mix_entry(const merge_board *board, merge_site at, int side, const merge *how, old_line old) {
    if (board->kind.is_squared)
        return mix_bidiagonal(board->kind, at, side, how, old,
                              (const bidiagonal_term *)board->terms + old.line);
    return mix_tridiagonal(how, old, board->poles + old.line,
                           (const tridiagonal_term *)board->terms + old.line);
}

/* The outer_entry of a line's old vector. */
FN real edge_of(const merge_board *board, int line) {
    return board->kind.is_squared ? ((const bidiagonal_term *)board->terms)[line].edge
                                  : ((const tridiagonal_term *)board->terms)[line].edge;
}
