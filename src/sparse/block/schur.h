/* The normal equations (J'J + D) x = b, with an independent set of blocks eliminated.
 *
 * Let J = [F E], where no row has two blocks of E. Then C = E'E + D is block diagonal. With C^-1 = K'K and
 * Q = E K', what is left for F's part of x is the Schur complement
 *
 *     S x = F' (I - Q Q') F x + D x = b - F' E C^-1 b,
 *
 * and E's part is then C^-1 (b - E' F x). Each of D, b and x stands there for the part that fits. */
#pragma once
#include "sparse/block/jacobian.h"

typedef struct schur_system {
    const block_jacobian *j;
    band_range kept, eliminated; /* the latter is J's last band, or empty */
    int64_t order;               /* of S */
    int inner;                   /* the width of E's blocks, or 0 */
    view whitened;               /* Q's block in each row, or zeros */
    view *inverses;              /* for each band, K of the diagonal blocks of C or of S */
    view per_row, per_column;    /* scratch */
    const view *damping;
} schur_system;

reams_status open_schur(const reams_context *ctx, holdings *h, const block_jacobian *j, bool eliminates,
                        schur_system *s);

/* For new values of J, or a new D, which must last. */
reams_status eliminate(const reams_context *ctx, schur_system *s, const view *damping);

/* S's right-hand side; and the rest of x, once it has S's solution. */
reams_status reduce_side(const reams_context *ctx, const schur_system *s, const view *b, const view *reduced);
reams_status substitute_back(const reams_context *ctx, const schur_system *s, const view *b, const view *x);

/* (S - D) x, without forming S. */
reams_status multiply_schur(const reams_context *ctx, const schur_system *s, const view *x, const view *out);

/* A preconditioner: the blocks on the diagonal of S, but for what two rows of blocks add together. */
reams_status invert_schur_diagonal(const reams_context *ctx, const schur_system *s);
reams_status divide_by_schur_diagonal(const reams_context *ctx, const schur_system *s, const view *x,
                                      const view *out);
