#pragma once

/* Where a row is once rows a and b have changed places, which is also where it was before. */
#define AFTER_SWAP(row, a, b) ((row) == (a) ? (b) : (row) == (b) ? (a) : (row))
