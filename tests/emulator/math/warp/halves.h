/* src/math/warp/halves.h, on fibers. */
#pragma once
#include "math/warp/copies.h"

typedef unsigned short half;

FN half nearest_half(float x) {
    const int sign = signbit(x) ? 0x8000 : 0;
    if (!(fabsf(x) < 65520)) return (half)(sign | (isnan(x) ? 0x7fff : 0x7c00));
    const int exponent = ilogbf(fmaxf(fabsf(x), 0x1p-14F));
    return (half)(sign | (((exponent + 14) << 10) + (int)rintf(ldexpf(fabsf(x), 10 - exponent))));
}

FN unsigned nearest_halves(float first, float second) {
    return nearest_half(first) | (unsigned)nearest_half(second) << 16;
}

FN float value_of_half(half h) {
    const int exponent = h >> 10 & 31, fraction = h & 1023;
    const float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? (float)(1024 + fraction) * (float)(1 << exponent) * 0x1p-25F
                                      : (float)fraction * 0x1p-24F;
    return h >> 15 ? -size : size;
}

FN void load_squares(const half *row, bool transposes, unsigned squares[4]) {
    if ((size_t)row % 16) __builtin_trap();
    const unsigned long long *rows = fiber_exchange((size_t)row);
    const int i = warp_lane() / 4, j = warp_lane() % 4 * 2;
    EACH(s, 4) {
        squares[s] = 0;
        EACH(k, 2) {
            const half *from = (const half *)rows[8 * s + (transposes ? j + k : i)];
            squares[s] |= (unsigned)from[transposes ? i : j + k] << 16 * k;
        }
    }
}

FN float towards_zero(double x) { return fabsf((float)x) > fabs(x) ? nextafterf((float)x, 0) : (float)x; }

/* Each lane shows the others its entries. */
FN void multiply_squares(const unsigned a[4], const unsigned b[2], float c[4]) {
    float own[6][2];
    EACH(s, 6)
        EACH(k, 2) own[s][k] = value_of_half((half)((s < 4 ? a[s] : b[s - 4]) >> 16 * k));
    const unsigned long long *lanes = fiber_exchange((size_t)own);
    EACH(entry, 4) {
        double sum = c[entry];
        EACH(j, 4) {
            const float *left = (const float *)lanes[warp_lane() / 4 * 4 + j] + entry / 2 * 2;
            const float *right = (const float *)lanes[(warp_lane() % 4 * 2 + entry % 2) * 4 + j] + 8;
            sum += (double)left[0] * right[0] + (double)left[1] * right[1] + (double)left[4] * right[2] +
                   (double)left[5] * right[3];
        }
        c[entry] = towards_zero(sum);
    }
    warp_sync();
}

FN unsigned transposed_halves(unsigned pair) {
    const unsigned long long *lanes = fiber_exchange(pair);
    const int i = warp_lane() / 4, j = warp_lane() % 4 * 2;
    pair = 0;
    EACH(k, 2) pair |= (unsigned)(half)(lanes[(j + k) * 4 + i / 2] >> i % 2 * 16) << 16 * k;
    return pair;
}

FN void begin_copy(const void *from, half *to, bool reads) {
    if ((size_t)from % 16 || (size_t)to % 16) __builtin_trap();
    reads ? memcpy(to, from, 16) : memset(to, 0, 16);
}
