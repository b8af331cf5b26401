/* A routine's cells come an operation at a time, so all the terms of a long sum are alive at once. This takes
 * such sums a term at a time instead, side by side, and works each term out just before it is added. */
#pragma once
#include "routine/cells.h"

/* Replaces cells whose uses are found. The sums are then rounded differently. */
reams_status stream_long_sums(cells *c);
