/* What the host and the kernels of a tree of QRs agree on.
 *
 * A level cuts its matrix into leaves, and puts the R of each in its place. That is an orthogonal change of
 * rows, which leaves the next level less to do; the last has one leaf, the root. So that nothing overflows on
 * the way, a leaf passes on its columns over powers of two, and those powers, which are infinite for a column
 * that is not finite.
 *
 * Right-hand sides go along as further columns. Below their part of Q^H b, a leaf passes on one more row,
 * with the lengths of the rest.
 *
 * Where R is a result, the first leaf is a head of n rows, which passes them on as they are. No leaf's
 * reflector then pivots on them, and the root gets the R of Householder's method on the whole, signs and all.
 */
#pragma once
#include "core/record.h"
#include "math/scalar/portable.h"

/* The operands of qr_leaves.h. Those after the third are written, if they are there. */
enum {
    LEAF_MATRIX,
    LEAF_SIDES,
    LEAF_GIVEN_POWERS, /* above the first level */
    LEAF_Q,
    LEAF_SYSTEM,       /* what the leaves pass on, one below another */
    LEAF_POWERS,       /* a row for each leaf, in the record's type */
    LEAF_R,            /* of the root, at its true size; the status goes with it */
    LEAF_UNIT = LEAF_Q /* of a fit: a row of factors that give the columns of its system unit length */
};

/* Its VARIANT. */
enum { LEAVES_WIDEN = 1, LEAVES_HAVE_CHILDREN = 2, LEAVES_FORM_Q = 4, LEAVES_FIT = 8 };

/* The most threads on one leaf, and the most columns in each. */
enum { LEAF_BLOCK = 256, MOST_LEAF_LINES = 5 };

/* The most columns of the leaves that go to other routes, as a batch. */
enum { WIDEST_LEAF = 512 };

/* The operands of mix_leaves.h, and the rows of a thread there. */
enum { MIX_OWN, MIX_PARENT, MIX_RESULT };
enum { MIX_DEPTH = 8, MIX_LINES = 4 };

/* Those of lstsq_root.h, beside the results of OP_LSTSQ. */
enum {
    ROOT_SYSTEM,    /* what the root passes on; below that its powers, and then its LEAF_UNIT */
    ROOT_VECTORS,   /* U and V^H of R, side by side */
    ROOT_VALUES = 6 /* of R, and beside them those with unit columns */
};

/* Where a leaf starts, and so where the one before it ends. All but the head are as even as can be. */
FN index64 top_of_leaf(const record *r, index64 number) {
    const index64 head = r->launch.tree.head_rows, has_head = head > 0;
    if (number == 0) return 0;
    return head + (number - has_head) * (r->operand[0].rows - head) / (r->launch.tree.leaves - has_head);
}
