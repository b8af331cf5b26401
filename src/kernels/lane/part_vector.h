/* Moving up to a CPU's vector of numbers, at any alignment, without touching the memory past them. */
#pragma once
#include "math/scalar/real.h"

typedef number loose_real __attribute__((vector_size(LANE_BYTES), aligned(NUMBER_BYTES), may_alias));

FN integer lane_numbers(void) {
    static const union {
        number_bits each[16];
        integer all;
    } numbers = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};
    return numbers.all;
}

/* The other lanes are zero. */
FN real load_part(const number *from, int count) {
    if (count >= LANES) return *(const loose_real *)from;
#if LANE_BYTES == 64
    return (real)_mm512_maskz_loadu_epi32((__mmask16)((1 << count * NUMBER_BYTES / 4) - 1), from);
#elif LANE_BYTES == 32
    return (real)_mm256_maskload_ps((const float *)from, (__m256i)(lane_numbers() < count));
#else
    real x = splat(0);
    EACH(lane, LANES - 1)
        if (lane < count) x[lane] = from[lane];
    return x;
#endif
}

/* AVX2's masked store is very slow on AMD's processors. */
FN void store_part(number *to, int count, real x) {
    if (count >= LANES) {
        *(loose_real *)to = x;
        return;
    }
#if LANE_BYTES == 64
    _mm512_mask_storeu_epi32(to, (__mmask16)((1 << count * NUMBER_BYTES / 4) - 1), (__m512i)x);
#else
    const number *from = (const number *)&x;
    _Pragma("GCC unroll 4") for (int piece = LANES / 2; piece; piece /= 2) {
        if (count & piece) memcpy(to, from, piece * sizeof *to), to += piece, from += piece;
    }
#endif
}
