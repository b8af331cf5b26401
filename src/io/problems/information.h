/* The root of an information matrix that was written with few digits, and may be singular. */
#pragma once
#include <stdbool.h>

enum { MOST_FREEDOM = 6 };

/* From the upper triangle by rows to a row-major W with that W'W. False unless it is positive semidefinite.
 */
bool information_root(int n, const double *triangle, double *w);
