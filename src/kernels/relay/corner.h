/* A warp solves with the WARP rows of a triangle from `top` on, and the same columns. A lane has one row. */
#pragma once
#include "kernels/blocked/triangle.h"
#include "math/scalar/divisor.h"
#include "math/warp/group_sum.h"

/* Rows over their diagonal entries keep the division out of the chain of steps, unless that loses one to
 * underflow or overflow. */
typedef struct corner {
    divisor diagonal;
    scalar quotients[WARP];
    bool has_quotients;
} corner;

/* What lies below the diagonal, and zeros for the rest. */
FN void load_row(strided a, int i, int left, scalar *row) {
    EACH(k, WARP) row[k] = left + k < i && i < a.rows ? *element(a, i, left + k) : constant(0);
}

FN void load_corner(const triangle *t, int top, corner *c) {
    const int i = top + warp_lane();
    bool is_sound = true;
    load_row(t->a, i, top, c->quotients);
    c->diagonal = make_divisor(t->is_unit || i >= t->a.rows ? constant(1) : *element(t->a, i, i));
    EACH(k, WARP - 1) {
        const scalar entry = c->quotients[k], quotient = c->quotients[k] = divided(entry, c->diagonal);
        is_sound &= is_finite_scalar(quotient) &&
                    (rough_size(entry) == 0 || rough_size(quotient) >= LEAST_NORMAL / EPS);
    }
    c->has_quotients = !warp_ballot(!is_sound);
}

/* From the lane's entry of the right-hand side, gives its unknown. */
FN scalar solve_corner(const triangle *t, int top, const corner *c, scalar z) {
    const int i = top + warp_lane();
    if (c->has_quotients) {
        z = divided(z, c->diagonal);
        EACH(k, WARP - 1) {
            const scalar unknown = scalar_from(z, k);
            if (k < warp_lane()) z = sub_product(z, c->quotients[k], unknown);
        }
        return z;
    }
    UNROLL_BY_4 for (int k = 0; k < WARP - 1; k++) {
        const scalar unknown = scalar_from(divided(z, c->diagonal), k);
        if (k < warp_lane() && i < t->a.rows) z = sub_product(z, *element(t->a, i, top + k), unknown);
    }
    return divided(z, c->diagonal);
}
