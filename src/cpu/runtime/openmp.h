/* The OpenMP run time of the program or of its BLAS, if there was one when the library was loaded. Reams
 * links none, and starts no thread of its: after a fork, libgomp waits for threads that are gone. */
#pragma once
#include <stdbool.h>

int omp_in_parallel(void) __attribute__((weak));
int omp_get_max_threads(void) __attribute__((weak));
void omp_set_num_threads(int threads) __attribute__((weak));

static inline bool has_openmp(void) { return omp_in_parallel && omp_get_max_threads && omp_set_num_threads; }
