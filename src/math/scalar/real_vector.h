/* real.h for a CPU's vectors. */
#pragma once
#include "math/scalar/scalar.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

FN real_bits to_bits(real x) { return (real_bits)x; }
FN real from_bits(real_bits bits) { return (real)bits; }
FN real magnitude(real x) { return (real)((real_bits)x & MAGNITUDE_BITS); }

#if LANE_BYTES == 64 && NUMBER_BYTES == 4
#define INSTRUCTION(name) _mm512_##name##_ps
#elif LANE_BYTES == 64
#define INSTRUCTION(name) _mm512_##name##_pd
#elif LANE_BYTES == 32 && NUMBER_BYTES == 4
#define INSTRUCTION(name) _mm256_##name##_ps
#elif LANE_BYTES == 32
#define INSTRUCTION(name) _mm256_##name##_pd
#endif

/* Either way, the first two give b where either is NaN. */
#ifdef INSTRUCTION
FN real greater(real a, real b) { return INSTRUCTION(max)(a, b); }
FN real lesser(real a, real b) { return INSTRUCTION(min)(a, b); }
FN real root(real x) { return INSTRUCTION(sqrt)(x); }
#undef INSTRUCTION
#else
FN real greater(real a, real b) { return choose_real(a > b, a, b); }
FN real lesser(real a, real b) { return choose_real(a < b, a, b); }

FN real root(real x) {
    EACH(lane, LANES) x[lane] = (number)sqrt((double)x[lane]);
    return x;
}
#endif

FN real from_whole(real_bits k) { return __builtin_convertvector(k, real); }
FN real_bits to_whole(real x) { return __builtin_convertvector(x, real_bits); }

FN real logarithm(real x) {
    EACH(lane, LANES) x[lane] = NUMBER_BYTES == 4 ? logf((float)x[lane]) : (number)log((double)x[lane]);
    return x;
}

FN real reciprocal(real x) { return 1 / x; }
FN real inverse_root(real x) { return 1 / root(x); }

FN bool any(mask m) {
#if LANE_BYTES == 64
    return _mm512_test_epi32_mask((__m512i)m, (__m512i)m) != 0;
#elif LANE_BYTES == 32
    return _mm256_movemask_epi8((__m256i)m) != 0;
#else
    number_bits some = 0;
    EACH(lane, LANES) some |= m[lane];
    return some != 0;
#endif
}
