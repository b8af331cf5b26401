/* OP_ITERATION. */
#pragma once
#include "cuda/runtime/launches.h"

fitness iteration_fit(const record *r);
lister list_iteration;
bool suits_iteration(const gpu *g, const record *r);
