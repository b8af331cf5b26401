/* The whole file is compiled for AVX2: with a `target` attribute alone, clang passes the vectors in memory.
 */
#include "cpu/libmvec.h"

#ifdef __GLIBC__

typedef number pack __attribute__((vector_size(32)));
enum { PACK_LENGTH = sizeof(pack) / sizeof(number) };

/* The second argument is in a register, which a function of one does not look at. */
typedef pack pack_function(pack, pack);

/* The names that the x86-64 vector ABI gives to the versions for AVX2, with a v for each argument. */
#if NUMBER_BYTES == 4
#define VECTOR_NAME(arguments, name) __asm__("_ZGVdN8" #arguments "_" #name "f")
#else
#define VECTOR_NAME(arguments, name) __asm__("_ZGVdN4" #arguments "_" #name)
#endif

/* clang-format off */
#define SINCE_GLIBC_2_22(ROW) \
    ROW(MAP_EXP, v, exp) ROW(MAP_LOG, v, log) ROW(MAP_POWER, vv, pow) ROW(MAP_SIN, v, sin) ROW(MAP_COS, v, cos)
#define SINCE_GLIBC_2_35(ROW) \
    ROW(MAP_EXPM1, v, expm1) ROW(MAP_LOG1P, v, log1p) ROW(MAP_TAN, v, tan) ROW(MAP_ATAN2, vv, atan2) \
    ROW(MAP_ASIN, v, asin) ROW(MAP_ACOS, v, acos) ROW(MAP_ATAN, v, atan) \
    ROW(MAP_SINH, v, sinh) ROW(MAP_COSH, v, cosh) ROW(MAP_TANH, v, tanh) \
    ROW(MAP_ASINH, v, asinh) ROW(MAP_ACOSH, v, acosh) ROW(MAP_ATANH, v, atanh) ROW(MAP_ERF, v, erf)
/* clang-format on */

/* The later ones are weak: a build for an old glibc gains them on a new one, and finds NULL elsewhere. */
#define DECLARE(function, arguments, name) extern pack_function name##_of_pack VECTOR_NAME(arguments, name);
#define DECLARE_WEAK(function, arguments, name) __attribute__((weak)) DECLARE(function, arguments, name)
#define LIST(function, arguments, name) [function] = name##_of_pack,

SINCE_GLIBC_2_22(DECLARE)
SINCE_GLIBC_2_35(DECLARE_WEAK)
static pack_function *const pack_functions[MAP_ATAN2 + 1] = {SINCE_GLIBC_2_22(LIST) SINCE_GLIBC_2_35(LIST)};

/* The last few elements fill a pack too, so that no result depends on its place. */
static void map_packs(pack_function *function, int count, const number *a, const number *b, number *to) {
    pack x = {0}, y = {0};
    int i = 0;
    for (; i + PACK_LENGTH <= count; i += PACK_LENGTH) {
        memcpy(&x, a + i, sizeof x), memcpy(&y, b + i, sizeof y);
        x = function(x, y);
        memcpy(to + i, &x, sizeof x);
    }
    if (i == count) return;
    EACH(k, PACK_LENGTH) x[k] = a[LESSER(i + k, count - 1)], y[k] = b[LESSER(i + k, count - 1)];
    x = function(x, y);
    EACH(k, count - i) to[i + k] = x[k];
}

bool map_by_library(map_function function, int count, const number *a, const number *b, number *to) {
    if (function > MAP_ATAN2 || !pack_functions[function]) return false;
    map_packs(pack_functions[function], count, a, b, to);
    return true;
}

#else
bool map_by_library(map_function function, int count, const number *a, const number *b, number *to) {
    (void)function, (void)count, (void)a, (void)b, (void)to;
    return false;
}
#endif
