/* The format of "Bundle Adjustment in the Large" (Agarwal, Snavely, Seitz and Szeliski, 2010). */
#pragma once
#include "io/problems/parts.h"

/* From the line of counts on. */
reams_status read_bal(problem_reader *r);
