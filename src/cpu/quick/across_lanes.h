/* Work across the lanes of one vector. */
#pragma once
#include "kernels/lane/part_vector.h"
#include "kernels/lane/transpose.h"

/* As load_part(), for up to a vector. With AVX-512, a mask costs less than a branch. */
FN real load_first(const number *from, int count) {
#if LANE_BYTES == 64
    return (real)_mm512_maskz_loadu_epi32((__mmask16)((1 << count * NUMBER_BYTES / 4) - 1), from);
#else
    return load_part(from, count);
#endif
}

/* Lane i gets lane i ^ span. */
FN real exchanged(real x, int span) {
    real other = x;
    IN_REGISTERS for (int i = 0; i < LANES; i++) other[i] = x[i ^ span];
    return other;
}

/* Of two vectors, every other lane from `first` on. */
#define FOUR_OTHERS(first) (first), (first) + 2, (first) + 4, (first) + 6
#if LANE_BYTES == 4 * NUMBER_BYTES
#define EVERY_OTHER(first) FOUR_OTHERS(first)
#elif LANE_BYTES == 8 * NUMBER_BYTES
#define EVERY_OTHER(first) FOUR_OTHERS(first), FOUR_OTHERS(first + 8)
#else
#define EVERY_OTHER(first)                                                                                   \
    FOUR_OTHERS(first), FOUR_OTHERS(first + 8), FOUR_OTHERS(first + 16), FOUR_OTHERS(first + 24)
#endif

/* The sums of lanes i and i ^ span: a's in the first of the two, and b's in the second. */
FN real paired_lanes(real a, real b, int span) {
    const mask is_second = (lane_numbers() & span) != 0;
#if LANE_BYTES == 64 /* gcc would take two steps over each choice */
    const __mmask16 chosen = _mm512_movepi32_mask((__m512i)is_second);
    const real own = (real)_mm512_mask_blend_ps(chosen, (__m512)a, (__m512)b),
               other = (real)_mm512_mask_blend_ps(chosen, (__m512)b, (__m512)a);
#else
    const real own = (real)_mm256_blendv_ps((__m256)a, (__m256)b, (__m256)is_second),
               other = (real)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)is_second);
#endif
    return own + exchanged(other, span);
}

/* Lane i gets lane from[i] % LANES. */
FN real permuted(real x, integer from) {
#if LANE_BYTES == 64 && NUMBER_BYTES == 4
    return _mm512_permutexvar_ps((__m512i)from, x);
#elif LANE_BYTES == 64
    return _mm512_permutexvar_pd((__m512i)from, x);
#else
    if (NUMBER_BYTES == 8) from = (2 * from + 1) * (number_bits)(1LL << 32) + 2 * from; /* both halves */
    return (real)_mm256_permutevar8x32_ps((__m256)x, (__m256i)from);
#endif
}

/* Of complex numbers whose parts lie side by side; or times -i. */
FN real times_i(real x, bool conjugates) {
    const real_bits flips = ((lane_numbers() & 1) == (int)conjugates) & ~MAGNITUDE_BITS;
    return from_bits(to_bits(exchanged(x, 1)) ^ flips);
}

typedef number quartet __attribute__((vector_size(4 * NUMBER_BYTES)));

#if LANE_BYTES == 64
/* The sums of neighbouring blocks of 16 bytes: a's, and then b's. */
FN real paired_blocks(real a, real b) {
    return __builtin_shufflevector(a, b, UNZIP(0)) + __builtin_shufflevector(a, b, UNZIP(1));
}

/* The sum of each of four vectors' lanes, all in the same order. */
FN quartet totals_of(const real *x) {
    real sums = paired_blocks(paired_blocks(x[0], x[1]), paired_blocks(x[2], x[3]));
    IN_REGISTERS for (int span = BLOCK_LANES / 2; span > 0; span /= 2) sums += exchanged(sums, span);
    return __builtin_shufflevector(sums, sums, 0, BLOCK_LANES, 2 * BLOCK_LANES, 3 * BLOCK_LANES);
}
#else
FN quartet folded(real x) {
    const union {
        real whole;
        quartet part[LANES / 4];
    } all = {x};
    quartet sum = all.part[0];
    IN_REGISTERS for (int k = 1; k < LANES / 4; k++) sum += all.part[k];
    return sum;
}

FN quartet totals_of(const real *x) {
    const quartet a = folded(x[0]), b = folded(x[1]), c = folded(x[2]), d = folded(x[3]);
#if NUMBER_BYTES == 4
    const quartet ab = __builtin_shufflevector(a, b, 0, 4, 1, 5) + __builtin_shufflevector(a, b, 2, 6, 3, 7),
                  cd = __builtin_shufflevector(c, d, 0, 4, 1, 5) + __builtin_shufflevector(c, d, 2, 6, 3, 7);
#else /* neighbours first, which are quicker to reach */
    const quartet ab = __builtin_shufflevector(a, b, 0, 4, 2, 6) + __builtin_shufflevector(a, b, 1, 5, 3, 7),
                  cd = __builtin_shufflevector(c, d, 0, 4, 2, 6) + __builtin_shufflevector(c, d, 1, 5, 3, 7);
#endif
    return __builtin_shufflevector(ab, cd, 0, 1, 4, 5) + __builtin_shufflevector(ab, cd, 2, 3, 6, 7);
}
#endif
