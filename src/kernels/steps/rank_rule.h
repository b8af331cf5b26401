/* The default rank of a matrix in single precision, from singular values that were found in double precision.
 *
 * The only noise is then the rounding of the entries. That is relative to each, and so is as small with the
 * columns scaled to unit length, and does not grow with the rows. A value above the noise under either
 * scaling therefore belongs to the data. */
#pragma once
#include "math/scalar/portable.h"

/* Times rtol, the tolerance of the arithmetic itself. */
#define RESOLVED_SHARE 0x1p-29

/* Full rank needs only the QR. Any other needs the singular vectors, of which only so many are resolved. */
FN index64 rank_from_counts(index64 columns, index64 as_given, index64 with_unit_columns, index64 resolved) {
    const index64 rank = GREATER(as_given, with_unit_columns);
    return rank == columns ? rank : LESSER(rank, resolved);
}
