/* eigh and svd of large matrices, a whole chunk of the batch at once and without waiting: Householder's
 * reduction to a real condensed form, divide and conquer on that, and the reflectors applied in panels. */
#pragma once
#include "cuda/routes.h"

extern const route blocked_spectrum;
