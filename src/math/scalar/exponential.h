/* The rules of the matrix exponential, which lanes, teams and whole GPUs follow alike.
 *
 * exp(A) = exp(h A)^(1 / h), where h is a power of two so small that Taylor's polynomial is within rounding
 * of exp(h A). That is summed in powers of the cube: G_0 + B^3 (G_1 + B^3 (...)), each G a sum of B, B^2 and
 * B^3.
 *
 * Squaring I + F as it stands would round away whatever is small beside I, and so lose the slow modes of a
 * stiff matrix; squaring F alone would lose whatever decays to far below I. So the matrix is kept as D + F,
 * where each entry of the diagonal D is 0 or 1, whichever is nearer. Its square is D + (D F + F D + F^2). */
#pragma once
#include "math/scalar/divisor.h"

/* Degree 9 or 15, and the norm up to which the backward error is then eps / 2 (Al-Mohy and Higham, 2011). */
enum { TAYLOR_BLOCKS = TAYLOR_BLOCKS_FOR(NUMBER_BYTES) };
#define TAYLOR_REACH ((number)(NUMBER_BYTES == 4 ? 0.779 : 0.641))

/* A norm is the greatest sum of these down a column. They are scaled so that no sum overflows. */
#define NORM_SCALE ((number)0x1p-18)
FN real term_of_norm(scalar z) { return pivot_size(scaled(z, splat(NORM_SCALE))); }

/* The first h, by the norm of A. */
FN real first_step(real norm) {
    return lesser(inverse_power(power_below(norm / TAYLOR_REACH)) * (HALF * NORM_SCALE), splat(1));
}

/* The norms of B^2 and B^3 bound the error too, and often allow a step that is longer by this factor. It is
 * limited, since the polynomial's own rounding grows with the norm of B. */
FN real gain_in_step(real step, real norm_of_square, real norm_of_cube) {
    const number most_square = TAYLOR_REACH * TAYLOR_REACH * NORM_SCALE,
                 most_cube = TAYLOR_REACH * most_square;
    real gain = splat(1);
    for (int more = 2; more <= 16; more *= 2) {
        const number g = (number)more;
        const mask holds = (norm_of_square * g * g <= most_square) & (norm_of_cube * g * g * g <= most_cube);
        gain = choose_real(holds & (step * g <= 1), splat(g), gain);
    }
    return gain;
}

/* Of B, B^2 and B^3 in one G, for the series of exp(gain B) - I. */
typedef struct taylor_weights {
    real of[3];
} taylor_weights;

FN taylor_weights weights_in_block(int block, real gain) {
    taylor_weights w;
    real power = splat(1);
    double factorial = 1;
    SPAN(k, 1, 3 * TAYLOR_BLOCKS + 1) {
        power *= gain, factorial *= k;
        if (k <= 3 * block + 3) w.of[(k - 1) % 3] = power * (number)(1 / factorial);
    }
    return w;
}

FN scalar taylor_block(taylor_weights w, scalar first, scalar second, scalar third) {
    return add(scaled(first, w.of[0]), add(scaled(second, w.of[1]), scaled(third, w.of[2])));
}

#define OF_NUMBER(function, x) (NUMBER_BYTES == 4 ? function##f((float)(x)) : (number)function((double)(x)))
#ifdef LANE_BYTES
#define APPLY_IN_LANES(function, x)                                                                          \
    EACH(lane, LANES) (x)[lane] = OF_NUMBER(function, (x)[lane])
#else
#define APPLY_IN_LANES(function, x) (x) = OF_NUMBER(function, x)
#endif

FN scalar exp_of_entry(scalar z) {
    real size = re(z);
    APPLY_IN_LANES(exp, size);
    if (!IS_COMPLEX) return from_real(size);
    real cosine = im(z), sine = im(z);
    APPLY_IN_LANES(cos, cosine);
    APPLY_IN_LANES(sin, sine);
    return scaled(make_scalar(cosine, sine), size);
}

/* Chooses an entry of D anew, where it is wanted, which rounds nothing. The diagonal of a triangular matrix's
 * exponential is known from `exponent`, that entry of h A, and then does not inherit its doubled error. */
FN void split_diagonal(mask is_wanted, mask is_triangular, scalar exponent, real *d, scalar *f) {
    const real nearer = choose_real(re(*f) + *d > HALF, splat(1), splat(0));
    const mask is_known = is_wanted & is_triangular & (rough_size(exponent) > HALF);
    *f = choose(is_wanted, add(*f, from_real(*d - nearer)), *f), *d = choose_real(is_wanted, nearer, *d);
    if (any(is_known))
        *f = choose(is_known, exp_of_entry(exponent), *f), *d = choose_real(is_known, splat(0), *d);
}
