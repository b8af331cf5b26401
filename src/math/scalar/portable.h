/* The words that let one text be compiled by NVRTC, as CUDA, and by a host compiler, as C. */
#pragma once
#include "math/scalar/codes.h"

#ifdef __CUDACC__
#define FN static __device__ __forceinline__
#define OUT_OF_LINE static __device__ __noinline__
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
#define OUT_OF_LINE FN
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
