/* The matrices of an iteration, and its steps. float32 is kept split for the tensor cores, and float64 is
 * multiplied as it is. A member that fails a test is passed over from then on. */
#pragma once
#include "cuda/blocked/split_products.h"
#include "cuda/staging/staging.h"

enum { GIVEN, FIRST_RESULT, SECOND_RESULT }; /* the operands of OP_ITERATION */

typedef struct iteration {
    stage stage;
    record members;
} iteration;

double epsilon_of(const iteration *it);

stack new_iterate(iteration *it, int64_t rows, int64_t cols);

/* Finds the Frobenius norm of the given matrix, or for a root that of its lower triangle's. */
iteration begin_iteration(launch_list *l, const record *r);

/* The given matrix over its norm, times the factor, plus the shift times I. */
bounded scaled_input(iteration *it, double factor, double shift, double bound);

void multiply_iterates(iteration *it, kept_product p);

/* A member fails unless that product, an error, is within 0.4 of the manual's bound. */
void require_small(iteration *it, kept_product error);

/* Stores it, or its symmetric part, times that power of the given matrix's norm. */
void deliver_iterate(iteration *it, bounded found, bool is_symmetric, double power, int operand);

/* Stores the status. */
void end_iteration(iteration *it);
