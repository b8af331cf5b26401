/* eigh and svd of large matrices, a whole chunk of the batch at once and without waiting: Householder's
 * reduction to a real condensed form, divide and conquer on that, and the reflectors applied in panels. */
#pragma once
#include "cuda/direct/sizes.h"

fit_rule blocked_spectrum_fit;
lister list_blocked_spectrum;
