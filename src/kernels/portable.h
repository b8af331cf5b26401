/* The words that let one text be compiled by NVRTC, as CUDA, and by a host compiler, as C. */
#pragma once
#include "core/record.h"

#ifdef __CUDACC__
#define FN static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define PRAGMA(words) _Pragma(#words)
#define UNROLL_BY(times) PRAGMA(unroll(times))
#define ROLLED _Pragma("unroll 1")
#define ALIGNED(bytes) __align__(bytes)
#else
#include <math.h>
#include <stdbool.h>
#include <string.h>
#if defined LANE_BYTES && defined __OPTIMIZE__ /* sizes become constants there only by inlining */
#define FN static inline __attribute__((always_inline))
#else
#define FN static inline
#endif
#define UNROLL
#define UNROLL_BY(times)
#define ROLLED
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#endif

#define UNROLL_BY_4 UNROLL_BY(4)

/* Loops that a GPU unrolls, so that arrays stay in registers. */
#define SPAN(i, from, to) UNROLL for (int i = (from); i < (to); i++)
#define EACH(i, count) SPAN(i, 0, count)
#define DOWN(i, from, last) UNROLL for (int i = (from); i >= (last); i--)

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

/* Where a member of the batch starts in a stack, in elements. */
FN index64 member_offset(const record *r, const stack *s, index64 member) {
    index64 offset = 0;
    ROLLED for (int axis = r->batch_dims - 1; axis > 0; axis--) {
        index64 outer = member / r->batch[axis];
        offset += (member - outer * r->batch[axis]) * s->batch_stride[axis];
        member = outer;
    }
    return offset + member * s->batch_stride[0];
}

/* The same for the first `operands` at once, which share the divisions. */
FN void member_offsets(const record *r, index64 member, int operands, index64 *offsets) {
    EACH(k, operands) offsets[k] = 0;
    ROLLED for (int axis = r->batch_dims - 1; axis > 0; axis--) {
        index64 outer = member / r->batch[axis];
        EACH(k, operands) offsets[k] += (member - outer * r->batch[axis]) * r->operand[k].batch_stride[axis];
        member = outer;
    }
    EACH(k, operands) offsets[k] += member * r->operand[k].batch_stride[0];
}

FN bool plan_reads(int plan, index64 i, index64 j) {
    bool lower = plan & PLAN_LOWER, upper = plan & PLAN_UPPER && !(plan & PLAN_MIRROR);
    return i > j   ? lower
           : i < j ? upper
                   : (lower && !(plan & PLAN_LOWER_UNIT)) || (upper && !(plan & PLAN_UPPER_UNIT));
}

FN void store_info(const record *r, index64 member, int info) {
    const stack *s = &r->operand[INFO_OPERAND];
    ((int *)s->data)[member_offset(r, s, member)] = info;
}

/* Whether each member fills its memory row by row, or column by column. */
FN bool is_dense(const stack *s, int rows, int cols, bool by_columns) {
    return (rows == 1 || s->row_stride == (by_columns ? 1 : cols)) &&
           (cols == 1 || s->col_stride == (by_columns ? rows : 1));
}
