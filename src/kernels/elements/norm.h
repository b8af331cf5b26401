/* The p-norm of a run of moduli, as m (sum of (x / m)^p)^(1/p). The extreme m is the largest x, or for p < 0
 * the least, so the terms are at most about 1, and one that underflows could not have counted. */
#pragma once
#include "kernels/elements/reduction.h"
#include "math/scalar/radius.h"
#include "math/scalar/scaling.h"

/* Of an element whose parts have our type. */
FN real modulus_of(int dtype, const void *data, index64 at) {
    const real *parts = (const real *)data;
    if (dtype == DTYPE) return magnitude(parts[at]);
    double x = parts[2 * at], y = parts[2 * at + 1];
    return (real)(NUMBER_BYTES == 4 ? sqrt(x * x + y * y) : x != x || y != y ? x + y : radius_of(x, y));
}

FN bool needs_extreme(reduction kind) { return kind >= REDUCE_SQUARES; }
FN bool needs_total(reduction kind) { return kind < REDUCE_LARGEST; }
FN real no_extreme(double p) { return p < 0 ? infinity() : 0; }

/* NaN wins. */
FN real more_extreme(double p, real a, real b) { return ((p < 0 ? b < a : b > a) | is_nan(b)) ? b : a; }

/* What the moduli are measured in. For squares it is the inverse of a power of two, which costs no rounding.
 * Powers below a half stay in range as they are, and of those even a tiny ratio would count. */
FN real unit_of(reduction kind, double p, real extreme) {
    if (kind == REDUCE_SQUARES) return inverse_power(power_below(extreme));
    return fabs(p) < 0.5 ? 1 : extreme;
}

FN real norm_term(reduction kind, double p, real x, real unit) {
    if (kind == REDUCE_SQUARES) return x * unit * (x * unit);
    return kind == REDUCE_POWERS     ? (real)pow((double)x / unit, p)
           : kind == REDUCE_NONZEROS ? (real)(x != 0)
                                     : x;
}

FN real finish_norm(reduction kind, double p, real total, real extreme) {
    if (!needs_extreme(kind)) return total;
    if (kind == REDUCE_SQUARES) return root(total) * power_below(extreme);
    bool is_settled = extreme == 0 || !(extreme < infinity());
    return is_settled ? extreme : (real)(unit_of(kind, p, extreme) * pow((double)total, 1 / p));
}
