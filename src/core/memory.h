/* Host memory. A NULL result has already set the message; free() releases the rest. */
#pragma once
#include "core/status.h"

void *host_bytes(int64_t bytes);
void *host_zeros(int64_t bytes);

enum { VECTOR_ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

/* Uninitialised, and aligned for the widest vectors; from two huge pages up, to a huge page. */
void *host_buffer(int64_t bytes);

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t step) { return divide_up(a, step) * step; }

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(__typeof__(*(array)))))
