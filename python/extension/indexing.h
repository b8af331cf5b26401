#pragma once
#include "extension.h"

/* A value indexed by integers, slices, None and an ellipsis. NULL, with no exception, for any other index and
 * for one that is wrong: reams/_tracing/layout.py takes those. */
reams_value *index_plainly(reams_graph *graph, reams_value *x, PyObject *index);
