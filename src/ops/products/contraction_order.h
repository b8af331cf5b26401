#pragma once
#include "ops/products/subscripts.h"

/* Which two of `count` operands, given by their labels, to multiply next; pair[0] < pair[1]. With few
 * operands it is the first step of an order with the fewest multiplications, and with many a greedy choice.
 */
void choose_pair(const int64_t *extent, int count, const label_set *operands, label_set output, int *pair);

/* The labels that are still needed once the operands in `members` (a bit each) have been multiplied. */
label_set labels_kept(int count, const label_set *operands, label_set output, uint32_t members);
