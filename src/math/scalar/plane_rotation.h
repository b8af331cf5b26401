/* Givens rotations, for data scaled to about 1. */
#pragma once
#include "math/scalar/real.h"

/* c f + s g = r, and c g - s f = 0. */
typedef struct rotation {
    real c, s, r;
} rotation;

/* Exactly the identity where `idle`, and where f and g are too small to square, or to matter. */
FN rotation make_rotation(real f, real g, mask idle) {
    real square = f * f + g * g, over = inverse_root(square);
    idle = idle | (square < LEAST_NORMAL / EPS);
    rotation turn = {choose_real(idle, splat(1), f * over), choose_real(idle, splat(0), g * over),
                     choose_real(idle, f, square * over)};
    return turn;
}

FN void rotate_vectors(int length, scalar *x, scalar *y, real c, real s) {
#ifdef LANE_BYTES
    _Pragma("GCC unroll 4") for (const scalar *end = x + length; x < end; x++, y++) rotate(x, y, c, s);
#else
    EACH(k, length) rotate(&x[k], &y[k], c, s);
#endif
}

/* The tangent of the smaller rotation that makes [a b; b c] diagonal, for b not tiny. */
FN real jacobi_tangent(real a, real b, real c) {
    real half_gap = HALF * (c - a), square = half_gap * half_gap + b * b;
    return b * reciprocal(half_gap + signed_like(square * inverse_root(square), half_gap));
}
