/* Numbers of half precision, and a warp's products of them on the tensor cores of an A100 or later. Like
 * simt.h, the tests swap this file. Two halves travel in one word, the first in its low bits. */
#pragma once
#include "math/warp/copies.h"

typedef unsigned short half;

#if __CUDA_ARCH__ >= 800
#define SINCE_AMPERE(...) asm volatile(__VA_ARGS__)
#else
#define SINCE_AMPERE(...) __trap()
#endif

FN unsigned nearest_halves(float first, float second) {
    unsigned pair = 0;
    SINCE_AMPERE("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

FN float value_of_half(half h) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h));
    return x;
}

/* Loads four 8 x 8 squares from shared memory. Lane 8 s + i points to row i of square s. Lane 4 i + j gets
 * the entries 2 j and 2 j + 1 of row i of each square, or of its transpose. */
FN void load_squares(const half *row, bool transposes, unsigned squares[4]) {
    const unsigned address = (unsigned)__cvta_generic_to_shared(row);
    if (transposes)
        SINCE_AMPERE("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(squares[0]), "=r"(squares[1]), "=r"(squares[2]), "=r"(squares[3])
                     : "r"(address));
    else
        SINCE_AMPERE("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(squares[0]), "=r"(squares[1]), "=r"(squares[2]), "=r"(squares[3])
                     : "r"(address));
}

/* C <- C + A B^T, rounded towards zero. A is 16 x 16, as four such squares by columns, and B is two side by
 * side. Lane 4 i + j has the entries 2 j and 2 j + 1 of C's row i, and then of row i + 8. */
FN void multiply_squares(const unsigned a[4], const unsigned b[2], float c[4]) {
    SINCE_AMPERE("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
                 "{%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* Of such a square. */
FN unsigned transposed_halves(unsigned pair) {
    SINCE_AMPERE("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
    return pair;
}

/* Copies of 16 bytes, or else of zeros, to shared memory, as in copies.h. */
FN void begin_copy(const void *from, half *to, bool reads) {
    SINCE_AMPERE(
        "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((unsigned)__cvta_generic_to_shared(to)),
        "l"(from), "r"(reads ? 16 : 0));
}
