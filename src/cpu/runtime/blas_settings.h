/* What the linked BLAS allows, and how its own threads are set. Another BLAS than OpenBLAS has no limit, and
 * is told only through OpenMP. */
#pragma once
#include <stdbool.h>

const char *blas_description(void);

/* How many threads may be inside it at once. */
int blas_seats(void);

/* Whether it can use threads of its own in the child of a fork. OpenMP's would hang there. */
bool blas_threads_survive_fork(void);

/* Prepares the buffer that OpenBLAS lends next, once for each thread. The caller must have entered. */
void map_blas_buffer(void);

/* ---- OpenBLAS's one count for the process. Only blas_gate.c calls these, under its lock. ---- */

/* Sets it, or a lower one if no more threads can be started. False if it cannot be set at all. */
bool borrow_blas_count(int threads);
void return_blas_count(void);

/* The count to which the program has changed it, as threadpoolctl does, or else INT_MAX. */
int programs_blas_count(void);

/* OpenBLAS ends its threads before a fork, and starts them again when its count is next set. */
void note_blas_threads_ended(void);

/* ---- OpenMP's count for each thread ---- */

/* Sets it for this thread, if the BLAS may go by it, and returns the one before. */
int swap_openmp_count(int threads);
