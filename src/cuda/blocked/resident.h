/* The launches of kernels/resident, which reduce a matrix that fits in the card's registers. */
#pragma once
#include "cuda/runtime/launches.h"

/* The first step at which what is left of a tall or square matrix fits; its columns, if there is none. */
int64_t first_resident_step(const gpu *g, const stack *matrix);

/* The columns of RESIDENT_MAIL, each as long as a column of the matrix. */
int64_t mail_columns(const stack *matrix, bool is_hermitian);

/* From that step to the end. The record has the kernels' operands, but its matrix is not yet transposed. */
void list_resident_reduction(launch_list *l, record r, bool is_hermitian);
